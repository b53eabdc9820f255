// Sends an export to the server, and shows how far its import has come.

import { refresh } from "./navigation.js";
import { find, report, request, setText } from "./page.js";

const POLL_MILLISECONDS = 400;

/** @returns {void} */
export function setUpImport() {
  const input = find("#import", HTMLInputElement);
  if (!input) return;
  input.addEventListener("change", () => send(input).catch(report));
  watch(input).catch(report);
}

/** @param {HTMLInputElement} input @returns {Promise<void>} */
async function send(input) {
  const file = input.files?.[0];
  if (!file) return;
  input.value = "";
  find("#import-progress", HTMLElement)?.removeAttribute("hidden");
  setText("#import-report", `Sending ${file.name}`);
  try {
    await request(`/import?name=${encodeURIComponent(file.name)}`, { method: "POST", body: file });
  } finally {
    await watch(input);
  }
  if (input.isConnected) await refresh();
}

/** @param {HTMLInputElement} input @returns {Promise<void>} */
async function watch(input) {
  while (input.isConnected) {
    /** @type {{isRunning: boolean, percent: number, text: string}} */
    const state = await (await request("/import")).json();
    const bar = find("#import-progress", HTMLProgressElement);
    if (!bar) return;
    bar.hidden = !state.isRunning;
    bar.value = state.percent;
    setText("#import-report", state.text);
    if (!state.isRunning) return;
    await new Promise((resolve) => setTimeout(resolve, POLL_MILLISECONDS));
  }
}
