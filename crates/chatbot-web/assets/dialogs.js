// The one dialog, in which the server's menus and panels are shown.

import { readPage } from "./marking.js";
import { morph } from "./morph.js";
import { find, findAll, on, request, say } from "./page.js";

const GAP_PIXELS = 8;

const dialog = find("#dialog", HTMLDialogElement) ?? document.createElement("dialog");
/** Where it can be read again. It is empty for the answer to a form. */
let address = "";
/** @type {HTMLElement | null} */
let opener = null;
let latestOpening = 0;

/** @returns {HTMLElement | null} the button that opened the dialog */
export function dialogOpener() {
  return opener;
}

/** @param {HTMLElement} sheet @returns {void} */
export function showDialog(sheet) {
  address = "";
  dialog.ariaLabel = sheet.ariaLabel;
  dialog.replaceChildren(sheet);
  if (!dialog.open) dialog.showModal();
  const first = sheet.matches(".menu") ? find("a, button", HTMLElement, sheet) : null;
  sheet.tabIndex = -1;
  (find("[autofocus]", HTMLElement, sheet) ?? first ?? sheet).focus();
  find("input[autofocus]", HTMLInputElement, sheet)?.select();
}

/** @returns {void} */
export function closeDialogs() {
  latestOpening += 1;
  for (const open of document.querySelectorAll("dialog")) open.close();
}

/**
 * Leaves what is being typed in it alone.
 * @returns {Promise<void>}
 */
export async function refreshDialog() {
  const own = address;
  // A form that is being filled in has nothing new, and would lose its error.
  if (!dialog.open || !own || find(".fields, #models", HTMLElement, dialog)) return;
  const page = await request(own).then(readPage, closeDialogs);
  const [sheet, fresh] = [dialog.firstElementChild, page?.getElementById("sheet")];
  if (!sheet || !fresh || own !== address) return;
  fresh.tabIndex = -1;
  morph(sheet, fresh);
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function open(button) {
  const [url, thisOpening] = [button.dataset.dialog ?? "", ++latestOpening];
  const place = button.getBoundingClientRect();
  if (!dialog.contains(button)) opener = button;
  say("");
  const sheet = (await readPage(await request(url))).getElementById("sheet");
  if (!sheet || thisOpening !== latestOpening) return;
  showDialog(sheet);
  address = url;

  const below = place.bottom + dialog.offsetHeight + GAP_PIXELS < innerHeight;
  const left = Math.min(place.left, document.documentElement.clientWidth - dialog.offsetWidth - GAP_PIXELS);
  dialog.style.setProperty("--left", `${left}px`);
  dialog.style.setProperty("--top", `${below ? place.bottom : Math.max(0, place.top - dialog.offsetHeight)}px`);
}

/** @param {HTMLElement} within @param {KeyboardEvent} event @returns {void} */
function step(within, event) {
  const way = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  const stops = findAll("[data-steps], .choices > a, .choices > button, .menu a, .menu button", within);
  const shown = stops.filter((stop) => !stop.hidden);
  if (!way || shown.length === 0) return;
  event.preventDefault();
  const place = shown.findIndex((stop) => stop === document.activeElement);
  shown.at((place + way) % shown.length)?.focus();
}

/** What is typed in a dialog must not be lost to a slip beside it. */
function holdsText() {
  const fields = Array.from(dialog.querySelectorAll("form :is(input:not([type=hidden], [type=checkbox]), textarea)"));
  return fields.some((field) => "value" in field && "defaultValue" in field && field.value !== field.defaultValue);
}

on("click", "[data-dialog]", open);
on("click", "dialog [data-close]", (button) => button.closest("[data-repeat]") ?? closeDialogs());
on("click", "dialog", (own, event) => event.target === own && !holdsText() && closeDialogs());
on("keydown", "dialog", step);
dialog.addEventListener("close", () => dialog.open || dialog.replaceChildren());
document.addEventListener("shown", closeDialogs);
