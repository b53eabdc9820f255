// The box in which a message is written: its draft, its files, and the choice of model.

import { loadDraft, saveDraft } from "./drafts.js";
import { visit } from "./navigation.js";
import { find, report, request, say } from "./page.js";

const ANOTHER_MODEL = "Another model…";
// On a phone, Enter begins a line, and the keyboard must not open by itself.
const hasKeyboard = !matchMedia("(pointer: coarse)").matches;

export class Composer {
  /** @type {import("./drafts.js").DraftFile[]} */
  #files = [];
  #uploading = 0;
  #isSending = false;
  #form;
  #box;
  #place;

  /** @param {HTMLFormElement} form @param {HTMLTextAreaElement} box */
  constructor(form, box) {
    this.#form = form;
    this.#box = box;
    const fields = new FormData(form);
    // What was begun for one project, or for a private chat, must not turn up in another.
    const start = ["new", fields.get("project"), fields.get("kind")].join(" ");
    this.#place = `${fields.get("session") ?? start}:${fields.get("edit") ?? ""}`;

    const draft = loadDraft(this.#place);
    if (draft) {
      box.value = draft.text;
      this.#files = draft.files;
    }
    box.setSelectionRange(box.value.length, box.value.length);
    this.#draw();
    this.#listen();
    if (hasKeyboard) box.focus({ preventScroll: true });
    offerModels().catch(report);
  }

  /** @param {File[]} files @returns {Promise<void>} */
  async attach(files) {
    this.#uploading += files.length;
    for (const file of files) {
      this.#draw();
      try {
        const url = `/files?name=${encodeURIComponent(file.name)}`;
        /** @type {{id: string, warnings: string[]}} */
        const upload = await (await request(url, { method: "POST", body: file })).json();
        this.#files.push({ id: upload.id, name: file.name });
        if (upload.warnings.length > 0) say(upload.warnings.join(" "));
      } catch (error) {
        report(error);
      }
      this.#uploading -= 1;
      this.#save();
    }
  }

  /** @returns {Promise<void>} */
  async send() {
    if (this.#isSending) return;
    if (this.#uploading > 0) return say("A file is still being read. Send again in a moment.");
    if (find("#stop", HTMLElement)) return say("A reply is still being written. Wait for it, or stop it.");

    const body = fieldsOf(this.#form, null);
    body.set("files", this.#files.map((file) => file.id).join(" "));
    this.#isSending = true;
    this.#box.readOnly = true;
    try {
      // The draft goes only once the server has stored the message.
      const response = await request("/send", { method: "POST", body });
      saveDraft(this.#place, { text: "", files: [] });
      await visit(response);
    } finally {
      this.#isSending = false;
      this.#box.readOnly = false;
    }
  }

  /** @returns {void} */
  #listen() {
    this.#box.addEventListener("input", () => this.#save());
    this.#box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
      event.preventDefault();
      this.send().catch(report);
    });
    this.#box.addEventListener("paste", (event) => {
      const files = Array.from(event.clipboardData?.files ?? []);
      // A word processor copies a picture of the text beside the text.
      if (files.length === 0 || event.clipboardData?.types.includes("text/plain")) return;
      event.preventDefault();
      this.attach(files);
    });

    const picker = find("#picker", HTMLInputElement);
    find("#attach", HTMLElement)?.addEventListener("click", () => picker?.click());
    picker?.addEventListener("change", () => {
      this.attach(Array.from(picker.files ?? []));
      picker.value = "";
    });
  }

  /** @returns {void} */
  #save() {
    saveDraft(this.#place, { text: this.#box.value, files: this.#files });
    this.#draw();
  }

  /** @returns {void} */
  #draw() {
    this.#box.style.height = "auto";
    this.#box.style.height = `${this.#box.scrollHeight}px`;

    const chips = this.#files.map((file) => {
      const remove = document.createElement("button");
      remove.type = "button";
      remove.textContent = "×";
      remove.ariaLabel = `Remove ${file.name}`;
      remove.addEventListener("click", () => {
        this.#files = this.#files.filter((other) => other !== file);
        this.#save();
        this.#box.focus();
      });
      return chip(file.name, remove);
    });
    if (this.#uploading > 0) chips.push(chip("Reading…"));
    this.#form.querySelector("#files")?.replaceChildren(...chips);
  }
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} button @returns {URLSearchParams} */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  new FormData(form, button).forEach((value, name) => fields.append(name, String(value)));
  return fields;
}

/** @param {(string | Node)[]} content @returns {HTMLLIElement} */
function chip(...content) {
  const item = document.createElement("li");
  item.append(...content);
  return item;
}

/** @returns {Promise<void>} */
async function offerModels() {
  const select = find("select[name=model]", HTMLSelectElement);
  if (!select) return;
  /** @type {string[]} */
  const labels = await (await request("/models")).json();
  const others = labels.filter((label) => label !== select.options[0].text);
  select.append(...others.map((label) => new Option(label, label)), new Option(ANOTHER_MODEL, ""));

  select.addEventListener("change", () => {
    if (select.selectedIndex !== select.length - 1) return;
    const label = prompt("Name a model, such as ollama:qwen3")?.trim();
    if (label) select.add(new Option(label, label), select.length - 1);
    select.value = label ?? "";
  });
}
