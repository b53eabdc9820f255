// The files that go to no message: a project's, and an export with the progress of its import.

import { refresh } from "./navigation.js";
import { find, on, request, say, setText } from "./page.js";

const POLL_MILLISECONDS = 400;

/** @type {WeakSet<HTMLElement>} */
const watched = new WeakSet();

/** @param {HTMLElement} picker @returns {File[]} */
function takeFiles(picker) {
  if (!(picker instanceof HTMLInputElement)) return [];
  const files = Array.from(picker.files ?? []);
  picker.value = "";
  return files;
}

/** @param {string} url @param {File} file @returns {Promise<Response>} */
function send(url, file) {
  return request(`${url}?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
}

/** @param {HTMLElement} picker @returns {Promise<void>} */
async function addToProject(picker) {
  /** @type {string[]} */
  const warnings = [];
  try {
    for (const file of takeFiles(picker)) {
      say(`Reading ${file.name}`);
      warnings.push(...(await (await send(picker.dataset.upload ?? "", file)).json()));
    }
    say(warnings.join(" "));
  } finally {
    await refresh();
  }
}

/** @param {HTMLElement} picker @returns {Promise<void>} */
async function startImport(picker) {
  const [file] = takeFiles(picker);
  if (!file) return;
  find("#import-progress", HTMLElement)?.removeAttribute("hidden");
  setText("#import-report", `Sending ${file.name}`);
  await send("/import", file).finally(() => void watchImport());
}

/** @returns {Promise<void>} */
async function watchImport() {
  const bar = find("#import-progress", HTMLProgressElement);
  while (bar?.isConnected) {
    /** @type {{isRunning: boolean, percent: number, text: string} | null} */
    const state = await request("/import").then((answer) => answer.json(), () => null);
    if (!state) return;
    bar.hidden = !state.isRunning;
    bar.value = state.percent;
    setText("#import-report", state.text);
    if (!state.isRunning) return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}

on("click", "[data-pick]", (button) => find("input[type=file]", HTMLElement, button.parentElement ?? button)?.click());
on("change", "[data-upload]", addToProject);
on("change", "#import", startImport);
document.addEventListener("changed", () => {
  const place = find("#importing", HTMLElement);
  if (!place || watched.has(place)) return;
  watched.add(place);
  watchImport();
});
