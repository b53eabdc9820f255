// Fills each element that has data-load from that address, once it is in view and again after each change.

import { readPage } from "./marking.js";
import { morphChildren } from "./morph.js";
import { find, findAll, keepingTheEnd, messageOf, on, request } from "./page.js";

const observer = new IntersectionObserver(onSeen, { rootMargin: "400px" });

/** @param {IntersectionObserverEntry[]} entries @returns {void} */
function onSeen(entries) {
  for (const { target, isIntersecting } of entries) {
    if (!isIntersecting || !(target instanceof HTMLElement)) continue;
    observer.unobserve(target);
    load(target);
  }
}

/** @param {HTMLElement} element @returns {Promise<void>} */
async function load(element) {
  try {
    const { body } = await readPage(await request(element.dataset.load ?? ""));
    if (element.closest("#thread")) keepingTheEnd(() => morphChildren(element, body));
    else morphChildren(element, body);
  } catch (error) {
    element.textContent = element.closest("#thread") ? "" : messageOf(error);
  }
}

document.addEventListener("changed", () => {
  observer.disconnect();
  for (const element of findAll("[data-load]")) observer.observe(element);
});

on("click", "[data-reload]", async (button) => {
  const element = find("[data-load]", HTMLElement, button.parentElement ?? button);
  element?.replaceChildren("Trying it…");
  if (element) await load(element);
});
