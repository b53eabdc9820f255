// The boxes in which a message is written or edited. Each only shows the draft of its place, so an upload
// that ends after its box has gone is not lost, and overwrites nothing.

import { dropDrafts, loadDraft, saveDraft } from "./drafts.js";
import { readPage } from "./marking.js";
import { visit } from "./navigation.js";
import { busy, fieldsOf, find, findAll, iconHtml, messageOf, on, request, say } from "./page.js";

const SEARCH_IS_ON = "Web search is on. The model writes the searches, from anything that it sees in this chat.";
// On a phone, Enter begins a line, and the keyboard must not open by itself.
const hasKeyboard = !matchMedia("(pointer: coarse)").matches;
/** @type {Map<string, number>} How many files are being read for each place. */
const uploading = new Map();

/** @param {Element} element @returns {{form: HTMLFormElement, box: HTMLTextAreaElement, place: string}} */
function partsOf(element) {
  const form = element.closest("form") ?? document.createElement("form");
  const box = form.querySelector("textarea") ?? document.createElement("textarea");
  return { form, box, place: form.dataset.place ?? "" };
}

/** @param {Element} element @returns {import("./drafts.js").Draft} */
function draftOf(element) {
  const { form, box, place } = partsOf(element);
  return loadDraft(place) ?? { text: box.defaultValue, files: JSON.parse(form.dataset.files ?? "[]") };
}

/** @param {Element} element @returns {void} */
function draw(element) {
  const { form, box, place } = partsOf(element);
  const { text, files } = draftOf(form);
  if (box.value !== text) box.value = text;
  box.style.height = "auto";
  box.style.height = `${box.scrollHeight}px`;

  const list = find(".files", HTMLElement, form);
  const shown = JSON.stringify([files, uploading.get(place) ?? 0]);
  if (!list || list.dataset.shown === shown) return;
  list.dataset.shown = shown;
  list.replaceChildren(...files.map(chipOf));
  if (uploading.get(place)) list.insertAdjacentHTML("beforeend", "<li><span>Reading…</span></li>");
}

/** @returns {void} */
function drawAll() {
  findAll("form.writing").forEach(draw);
}

/** @param {import("./drafts.js").DraftFile} file @returns {HTMLLIElement} */
function chipOf(file) {
  const chip = document.createElement("li");
  chip.innerHTML = `<span>${iconHtml("file")}</span><button type="button" class="round">${iconHtml("close")}</button>`;
  chip.firstElementChild?.append(file.name);
  chip.lastElementChild?.setAttribute("aria-label", `Remove ${file.name}`);
  chip.lastElementChild?.setAttribute("data-remove", file.id);
  return chip;
}

/** @param {Element} element @param {File[]} files @returns {Promise<void>} */
async function attach(element, files) {
  const { place } = partsOf(element);
  saveDraft(place, draftOf(element));
  uploading.set(place, (uploading.get(place) ?? 0) + files.length);
  for (const file of files) {
    drawAll();
    const sending = request(`/files?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
    await addUpload(place, sending).catch((error) => say(messageOf(error)));
    uploading.set(place, (uploading.get(place) ?? 1) - 1);
  }
  drawAll();
}

/** @param {() => Promise<Response>} fetchIt @returns {Promise<void>} */
export async function attachLink(fetchIt) {
  await addUpload(find("#composer", HTMLElement)?.dataset.place ?? "", fetchIt());
  drawAll();
}

/** @param {string} place @param {Promise<Response>} answer @returns {Promise<void>} */
async function addUpload(place, answer) {
  /** @type {{id: string, name: string, warnings: string[]}} */
  const { id, name, warnings } = await (await answer).json();
  const draft = loadDraft(place) ?? { text: "", files: [] };
  saveDraft(place, { ...draft, files: [...draft.files, { id, name }] });
  if (warnings.length > 0) say(warnings.join(" "));
}

/** @param {string} place @param {string} words they follow what is written there @returns {void} */
export function addWords(place, words) {
  const draft = loadDraft(place) ?? { text: "", files: [] };
  saveDraft(place, { ...draft, text: /\S$/.test(draft.text) ? `${draft.text} ${words}` : draft.text + words });
  drawAll();
}

/** @param {Element} element @returns {Promise<void>} */
async function send(element) {
  const { form, box, place } = partsOf(element);
  if (box.readOnly) return;
  if (uploading.get(place)) return say("A file is still being read. Send again in a moment.");
  if (find("#stop", HTMLElement)) return say("A reply is still being written. Wait for it, or stop it.");

  const body = fieldsOf(form);
  body.set("files", draftOf(form).files.map((file) => file.id).join(" "));
  addChoices(body);
  say("");
  box.readOnly = true;
  try {
    // The draft goes only once the server has stored the message.
    const response = await request("/send", { method: "POST", body });
    close(form);
    await visit(response);
  } finally {
    box.readOnly = false;
  }
}

/**
 * Adds the model, which is empty for the chat's own, and whether it may search.
 * @param {URLSearchParams} fields
 * @returns {void}
 */
export function addChoices(fields) {
  fields.set("model", find("#composer [name=model]", HTMLInputElement)?.value ?? "");
  const web = find("#web", HTMLElement)?.ariaPressed;
  if (web) fields.set("web", web);
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function edit(button) {
  const form = (await readPage(await request(button.dataset.edit ?? ""))).forms[0];
  button.closest("article")?.querySelector(".editor")?.replaceChildren(form);
  draw(form);
  const { box } = partsOf(form);
  box.focus();
  box.setSelectionRange(box.value.length, box.value.length);
}

/** @param {Element} element @returns {void} */
function close(element) {
  const { form, place } = partsOf(element);
  const question = form.closest("article");
  if (question) form.remove();
  dropDrafts((other) => other === place);
  if (question) find("[data-edit]", HTMLElement, question)?.focus();
}

/** @param {DragEvent} event @returns {void} */
function onDrag(event) {
  const form = find("#composer", HTMLElement);
  if (!form || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") attach(form, Array.from(event.dataTransfer.files));
}

on("submit", "form.writing", (form, event) => {
  event.preventDefault();
  return send(form);
});
on("input", ".writing textarea", (element) => {
  const { box, place } = partsOf(element);
  saveDraft(place, { ...draftOf(box), text: box.value });
  draw(box);
});
on("keydown", ".writing textarea", (box, event) => {
  if (event.key === "Escape" && box.closest(".editor") && !event.isComposing) return close(box);
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || !hasKeyboard) return;
  event.preventDefault();
  busy(() => send(box));
});
on("paste", ".writing textarea", (box, event) => {
  const files = Array.from(event.clipboardData?.files ?? []);
  // A word processor copies a picture of the text beside the text.
  if (files.length === 0 || event.clipboardData?.types.includes("text/plain")) return;
  event.preventDefault();
  attach(box, files);
});
on("change", "[data-attach]", (picker) => {
  if (!(picker instanceof HTMLInputElement)) return;
  attach(picker, Array.from(picker.files ?? []));
  picker.value = "";
});
on("click", "[data-remove]", (button) => {
  const [{ box, place }, draft] = [partsOf(button), draftOf(button)];
  saveDraft(place, { ...draft, files: draft.files.filter((file) => file.id !== button.dataset.remove) });
  draw(box);
  box.focus();
});
on("click", "#web", (button) => {
  button.ariaPressed = String(button.ariaPressed !== "true");
  button.toggleAttribute("data-changed", true);
  say(button.ariaPressed === "true" ? SEARCH_IS_ON : "Web search is off.");
});
on("change", "#composer [name=agent]", (select) => {
  const button = find("#web:not([data-changed])", HTMLElement);
  if (button) button.ariaPressed = find("option:checked", HTMLElement, select)?.dataset.web ?? "false";
});
on("click", "[data-edit]", edit);
on("click", "[data-cancel]", close);

for (const type of /** @type {const} */ (["dragover", "dragleave", "drop"])) document.addEventListener(type, onDrag);
for (const type of ["changed", "draft"]) document.addEventListener(type, drawAll);
document.addEventListener("shown", () => {
  // The screen's own focus is set straight after this.
  if (hasKeyboard && !find(".target", HTMLElement)) {
    queueMicrotask(() => find("#composer textarea", HTMLElement)?.focus({ preventScroll: true }));
  }
});
