// Connects links, forms and buttons to the rest of the script.

import { Composer, fieldsOf } from "./composer.js";
import { dropDrafts } from "./drafts.js";
import { setUpImport } from "./importing.js";
import { follow } from "./live.js";
import { show, visit } from "./navigation.js";
import { find, parse, report, request, say } from "./page.js";
import { setUpProjectFiles } from "./projects.js";

const COPIED_MILLISECONDS = 1500;

/** @type {Composer | null} */
let composer = null;
// A second click on Undo or Fork must not do it twice.
let isPosting = false;

/** @returns {void} */
function onShown() {
  const form = find("#composer", HTMLFormElement);
  const box = find("#composer textarea", HTMLTextAreaElement);
  composer = form && box && new Composer(form, box);
  setUpImport();
  setUpProjectFiles();

  const { text, session } = find("#erased", HTMLElement)?.dataset ?? {};
  if (text) dropDrafts((_, draft) => draft.text.toLowerCase().includes(text.toLowerCase()));
  if (session) dropDrafts((place) => place.startsWith(session));
  onRefreshed();
}

/** @returns {void} */
function onRefreshed() {
  follow();
  for (const time of document.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
}

/** @param {MouseEvent} event @returns {Promise<void>} */
async function onClick(event) {
  if (!(event.target instanceof Element)) return;
  if (event.target.id === "toast") return say("");
  const copyButton = event.target.closest(".copy, [data-copy]");
  if (copyButton instanceof HTMLElement) return copy(copyButton);

  const link = event.target.closest("a");
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (!link || link.target || link.hash || link.hasAttribute("download") || opensElsewhere) return;
  event.preventDefault();
  say("");
  await visit(request(link.href));
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function copy(button) {
  const url = button.dataset.copy;
  const text = url ? await (await request(url)).text() : button.closest("figure")?.querySelector("pre")?.textContent;
  if (!navigator.clipboard) return say("A browser copies only on localhost or over HTTPS. Select the text instead.");
  await navigator.clipboard.writeText(text ?? "");
  button.textContent = "Copied";
  setTimeout(() => (button.textContent = "Copy"), COPIED_MILLISECONDS);
}

/** @param {SubmitEvent} event @returns {Promise<void>} */
async function onSubmit(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement)) return;
  if (form.id === "logout") return dropDrafts(() => true);
  event.preventDefault();
  say("");
  if (form.id === "composer") return composer?.send();

  const url = event.submitter?.getAttribute("formaction") ?? form.action;
  const body = fieldsOf(form, event.submitter);
  if (form.method === "get") return visit(request(`${url}?${body}`));
  if (form.id === "actions") body.set("model", find("select[name=model]", HTMLSelectElement)?.value ?? "");
  if (isPosting) return;
  isPosting = true;
  const answer = request(url, { method: "POST", body });
  const repeat = form.closest("[data-repeat]");
  await (repeat ? showInPlace(repeat, answer) : visit(answer)).finally(() => (isPosting = false));
}

/**
 * Erasing one of the places that repeat a text must leave the list of the others on the screen.
 * @param {Element} place
 * @param {Promise<Response>} answer
 * @returns {Promise<void>}
 */
async function showInPlace(place, answer) {
  const outcome = parse(await (await answer).text()).querySelector(".outcome");
  if (!(outcome instanceof HTMLElement)) return;
  place.replaceChildren(outcome);
  outcome.tabIndex = -1;
  outcome.focus();
}

/** @param {Event} event @returns {Promise<void>} */
async function onToggle(event) {
  const fold = event.target;
  if (!(fold instanceof HTMLDetailsElement) || !fold.open || !fold.dataset.load) return;
  const html = await (await request(fold.dataset.load)).text();
  if (fold.lastElementChild) fold.lastElementChild.innerHTML = html;
}

/** @param {DragEvent} event @returns {void} */
function onDrag(event) {
  if (!composer || !event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.toggle("dropping", event.type === "dragover");
  if (event.type === "drop") composer.attach(Array.from(event.dataTransfer.files));
}

document.addEventListener("shown", onShown);
document.addEventListener("refreshed", onRefreshed);
document.addEventListener("click", (event) => onClick(event).catch(report));
document.addEventListener("submit", (event) => onSubmit(event).catch(report));
document.addEventListener("toggle", (event) => onToggle(event).catch(report), true);
document.addEventListener("dragover", onDrag);
document.addEventListener("dragleave", onDrag);
document.addEventListener("drop", onDrag);
addEventListener("popstate", () => {
  if (!location.hash) visit(request(location.href)).catch(() => location.reload());
});
show();
