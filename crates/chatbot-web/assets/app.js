// Connects forms and buttons to the server, and starts the rest of the script.

import "./clicks.js";
import "./dictation.js";
import "./fragments.js";
import "./live.js";
import "./models.js";
import "./search.js";
import "./sidebar.js";
import "./speech.js";
import "./uploads.js";
import { addChoices, attachLink } from "./composer.js";
import { closeDialogs, refreshDialog, showDialog } from "./dialogs.js";
import { dropDrafts } from "./drafts.js";
import { readPage } from "./marking.js";
import { refresh, start, visit } from "./navigation.js";
import { fieldsOf, find, iconHtml, messageOf, on, request, say } from "./page.js";

const COPIED_MILLISECONDS = 1500;
const NO_CONTENT = 204;

/** @type {WeakMap<Element, Node[]>} What a repeat showed before it was asked about. */
const repeats = new WeakMap();

/** @param {HTMLElement} form @param {SubmitEvent} event @returns {Promise<void>} */
async function submit(form, event) {
  if (!(form instanceof HTMLFormElement)) return;
  if (form.matches("#logout")) return dropDrafts(() => true);
  event.preventDefault();
  say("");
  const url = event.submitter?.getAttribute("formaction") ?? form.action;
  const body = fieldsOf(form, event.submitter);
  if (form.method === "get") return visit(request(`${url}?${body}`));
  if (form.matches("#actions")) addChoices(body);

  // A second click must not do it twice.
  if (form.ariaBusy) return;
  form.ariaBusy = "true";
  form.querySelector(":scope > .problem")?.remove();
  try {
    const send = () => request(url, { method: "POST", body });
    if (form.matches("#link")) await attachLink(send).then(closeDialogs);
    else await show(await send(), form);
  } catch (error) {
    explain(error, form);
  } finally {
    form.ariaBusy = null;
  }
}

/** @param {Response} answer @param {HTMLFormElement} form @returns {Promise<void>} */
async function show(answer, form) {
  if (answer.redirected) return visit(answer);
  if (answer.status === NO_CONTENT) {
    form.reset();
    form.removeAttribute("data-changed");
    form.closest(".correcting")?.classList.remove("correcting");
    if (!form.hasAttribute("data-stay")) closeDialogs();
  } else {
    const sheet = (await readPage(answer)).getElementById("sheet");
    if (sheet) showOutcome(sheet, form.closest("[data-repeat]"));
  }
  await Promise.all([refresh(), refreshDialog()]);
}

/** @param {HTMLElement} sheet @param {Element | null} repeat @returns {void} */
function showOutcome(sheet, repeat) {
  const erased = find("#erased", HTMLElement, sheet);
  const { text, session } = erased?.dataset ?? {};
  if (text) dropDrafts((_, draft) => draft.text.toLowerCase().includes(text.toLowerCase()));
  if (session) dropDrafts((place) => place.startsWith(session));

  const outcome = find(".outcome", HTMLElement, sheet);
  if (repeat && outcome) {
    // Erasing one of the places that repeat a text must leave the list of the others on the screen.
    if (!repeats.has(repeat)) repeats.set(repeat, Array.from(repeat.childNodes));
    repeat.replaceChildren(outcome);
    outcome.removeAttribute("id");
    outcome.tabIndex = -1;
    outcome.focus();
  } else if (erased?.hasAttribute("data-toast")) {
    closeDialogs();
    say(Array.from(erased.children, (part) => part.textContent).join(" "));
  } else {
    showDialog(sheet);
  }
}

/** @param {unknown} error @param {HTMLFormElement} form @returns {void} */
function explain(error, form) {
  const footer = form.querySelector(":scope > footer");
  if (!footer?.isConnected) return say(messageOf(error));
  const problem = Object.assign(document.createElement("p"), { className: "notice problem plain", role: "alert" });
  problem.textContent = messageOf(error);
  footer.before(problem);
  footer.scrollIntoView({ block: "nearest" });
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function copy(button) {
  const url = button.dataset.copy;
  const text = url ? await (await request(url)).text() : button.closest("figure")?.querySelector("pre")?.textContent;
  if (!navigator.clipboard) return say("A browser copies only on an encrypted page. Select the text instead.");
  await navigator.clipboard.writeText(text ?? "");
  button.innerHTML = url ? iconHtml("check") : "Copied";
  find("#announcer", HTMLElement)?.replaceChildren("Copied");
  setTimeout(() => (button.innerHTML = url ? iconHtml("copy") : "Copy"), COPIED_MILLISECONDS);
}

/** @param {HTMLElement} control @returns {void} */
function toggleCorrection(control) {
  const row = control.closest("li") ?? control;
  row.querySelector("form")?.reset();
  const isOpen = row.classList.toggle("correcting");
  const box = find("textarea", HTMLTextAreaElement, row);
  (isOpen ? box : find(":scope > [data-correct]", HTMLElement, row))?.focus();
  box?.setSelectionRange(box.value.length, box.value.length);
}

on("submit", "form", submit);
on("input", ".adding", (form) => form.toggleAttribute("data-changed", true));
on("click", ".copy, [data-copy]", copy);
on("click", "#toast", () => say(""));
on("click", "[data-correct]", toggleCorrection);
on("keydown", ".in-place textarea", (box, event) => {
  if (event.isComposing || !["Enter", "Escape"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "Enter") box.closest("form")?.requestSubmit();
  else toggleCorrection(box);
});
on("click", "[data-repeat] [data-close]", (button) => {
  const repeat = button.closest("[data-repeat]");
  repeat?.replaceChildren(...(repeats.get(repeat) ?? []));
  repeat?.querySelector("button")?.focus();
});
start();
