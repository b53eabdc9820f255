// Finishes the server's HTML: it marks the words that data-find names, one phrase a line, and writes times
// as the reader does. Only letters and digits are compared, so Markdown finds what it was typeset as.

import { findAll } from "./page.js";

/** Where all of a long passage is not found, its start may be. */
const START_LETTERS = 40;

/** @typedef {{node: Text, start: number, end: number}} Letter */

/** @param {Response} response @returns {Promise<Document>} */
export async function readPage(response) {
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  finish(page);
  return page;
}

/** @param {ParentNode} part @returns {void} */
export function finish(part) {
  for (const time of part.querySelectorAll("time")) {
    time.textContent = new Date(time.dateTime).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
  }
  for (const element of findAll("[data-find]", part)) {
    const places = element.dataset.findIn ? findAll(element.dataset.findIn, element) : [element];
    const phrases = element.closest("#thread") ? [element.dataset.find] : element.dataset.find?.split("\n");
    for (const place of places) for (const phrase of phrases ?? []) mark(place, phrase ?? "");
  }
}

/** @param {HTMLElement} element @param {string} phrase @returns {void} */
function mark(element, phrase) {
  const wanted = Array.from(phrase.matchAll(/[\p{L}\p{N}]/gu), ([letter]) => letter.toLowerCase()).join("");
  if (!wanted) return;

  let text = "";
  /** @type {Letter[]} */
  const letters = [];
  const walker = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
  for (let node = walker.nextNode(); node instanceof Text; node = walker.nextNode()) {
    if (node.parentElement?.closest("figcaption, math")) continue;
    for (const { 0: letter, index } of node.data.matchAll(/[\p{L}\p{N}]/gu)) {
      text += letter.toLowerCase();
      while (letters.length < text.length) letters.push({ node, start: index, end: index + letter.length });
    }
  }

  const found = [wanted, wanted.slice(0, START_LETTERS)].find((part) => text.includes(part));
  if (found) wrap(letters.slice(text.indexOf(found), text.indexOf(found) + found.length));
}

/** @param {Letter[]} letters @returns {void} */
function wrap(letters) {
  /** @type {Map<Text, Range>} */
  const ranges = new Map();
  for (const { node, start, end } of letters) {
    const range = ranges.get(node) ?? new Range();
    if (!ranges.has(node)) range.setStart(node, start);
    range.setEnd(node, end);
    ranges.set(node, range);
  }
  for (const range of ranges.values()) range.surroundContents(document.createElement("mark"));
}
