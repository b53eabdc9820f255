// Searching as one types: in the dialog that Ctrl-K opens, and on the screen of all chats.

import { closeDialogs } from "./dialogs.js";
import { readPage } from "./marking.js";
import { refresh } from "./navigation.js";
import { busy, fieldsOf, find, on, request } from "./page.js";

const SHORTCUT = navigator.userAgent.includes("Mac") ? "⌘ K" : "Ctrl K";

/**
 * Runs one search at a time, and then one more if anything was typed meanwhile.
 * @param {() => Promise<void>} search
 * @returns {() => Promise<void>}
 */
function oneAtATime(search) {
  let waiting = 0;
  return async () => {
    if (++waiting > 1) return;
    try {
      for (let done = 0; done < waiting; ) {
        done = waiting;
        await search();
      }
    } finally {
      waiting = 0;
    }
  };
}

const searchInDialog = oneAtATime(async () => {
  const words = find("#finder input", HTMLInputElement)?.value ?? "";
  const { body } = await readPage(await request(`/search/quick?q=${encodeURIComponent(words)}`));
  find("#finder[open] #found", HTMLElement)?.replaceChildren(...body.childNodes);
});

const searchOnScreen = oneAtATime(async () => {
  const form = find("form[data-live]", HTMLFormElement);
  if (form) await refresh(`/search?${fieldsOf(form)}&typing=true`);
});

/** @returns {Promise<void>} */
async function open() {
  const finder = find("#finder", HTMLDialogElement);
  if (!finder || finder.open) return;
  closeDialogs();
  // What was found before may have been erased since.
  find("#found", HTMLElement)?.replaceChildren();
  finder.querySelector("form")?.reset();
  finder.showModal();
  await searchInDialog();
}

on("click", "[data-search]", open);
on("input", "#finder input", searchInDialog);
on("input", "form[data-live]", searchOnScreen);
// A search field would take the first Escape for itself.
on("keydown", "dialog input[type=search]", (_, event) => event.key === "Escape" && closeDialogs());
document.addEventListener("keydown", (event) => {
  if (event.key.toLowerCase() !== "k" || !(event.ctrlKey || event.metaKey) || event.shiftKey) return;
  event.preventDefault();
  if (!find("#dialog[open] .fields", HTMLElement)) busy(open);
});
document.addEventListener("changed", () => {
  if (matchMedia("(hover: hover)").matches) find("nav kbd", HTMLElement)?.replaceChildren(SHORTCUT);
});
