// On a small screen the sidebar is a drawer.

import { find, on } from "./page.js";

/** @param {boolean} isOpen @returns {void} */
function setOpen(isOpen) {
  const wasOpen = document.body.classList.contains("with-sidebar");
  document.body.classList.toggle("with-sidebar", isOpen);
  find("#main", HTMLElement)?.toggleAttribute("inert", isOpen);
  if (isOpen !== wasOpen) find(isOpen ? "#sidebar :is(a, button)" : ".opens-sidebar", HTMLElement)?.focus();
}

on("click", "[data-sidebar]", () => setOpen(!document.body.classList.contains("with-sidebar")));
on("keydown", "#sidebar", (_, event) => event.key === "Escape" && setOpen(false));
document.addEventListener("shown", () => setOpen(false));
matchMedia("(min-width: 52rem)").addEventListener("change", () => setOpen(false));
