// The dialog in which a model is picked, for the form whose button opened it.

import { closeDialogs, dialogOpener } from "./dialogs.js";
import { find, findAll, on } from "./page.js";

/** @param {HTMLElement} field @returns {void} */
function narrow(field) {
  const typed = field instanceof HTMLInputElement ? field.value.trim() : "";
  const words = typed.toLowerCase().split(/\s+/);
  const listed = findAll("[data-model]:not(#typed-model)");
  for (const button of listed) {
    const text = `${button.dataset.model} ${button.textContent}`.toLowerCase();
    button.hidden = !words.every((word) => text.includes(word));
  }

  const other = find("#typed-model", HTMLElement);
  if (!other) return;
  other.hidden = !typed || listed.some((button) => button.dataset.model === typed);
  other.dataset.model = typed;
  other.textContent = `Use “${typed}”`;
}

/** @param {HTMLElement} button @returns {void} */
function pick(button) {
  const form = dialogOpener()?.closest("form");
  const field = form && find("[name=model]", HTMLInputElement, form);
  closeDialogs();
  if (!field) return;
  field.value = button.dataset.model ?? "";
  find("[data-chosen]", HTMLElement, form)?.replaceChildren(field.value);
  if (!form.hasAttribute("data-on-model")) return form.querySelector("textarea")?.focus();
  form.requestSubmit();
  field.value = "";
}

on("input", "[data-models]", narrow);
on("click", "[data-model]", pick);
on("keydown", "[data-models]", (_, event) => {
  if (event.key !== "Enter") return;
  event.preventDefault();
  find("[data-model]:not([hidden])", HTMLElement)?.click();
});
