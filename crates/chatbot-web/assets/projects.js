// Sends the files that are chosen on a project's screen.

import { refresh } from "./navigation.js";
import { find, report, request, say } from "./page.js";

/** @returns {void} */
export function setUpProjectFiles() {
  const input = find("#project-files", HTMLInputElement);
  input?.addEventListener("change", () => send(input).catch(report));
}

/** @param {HTMLInputElement} input @returns {Promise<void>} */
async function send(input) {
  const files = Array.from(input.files ?? []);
  input.value = "";
  /** @type {string[]} */
  const warnings = [];
  try {
    for (const file of files) {
      say(`Reading ${file.name}`);
      const url = `${input.dataset.url}?name=${encodeURIComponent(file.name)}`;
      warnings.push(...(await (await request(url, { method: "POST", body: file })).json()));
    }
    say(warnings.join(" "));
  } finally {
    if (input.isConnected) await refresh();
  }
}
