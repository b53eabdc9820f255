// Unsent messages, kept in the browser for each account and chat.

/** @typedef {{id: string, name: string}} DraftFile */
/** @typedef {{text: string, files: DraftFile[]}} Draft */

const PREFIX = `draft:${document.body.dataset.account}:`;

/** @param {string} place @returns {Draft | null} */
export function loadDraft(place) {
  try {
    return JSON.parse(localStorage.getItem(PREFIX + place) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} place @param {Draft} draft @returns {void} */
export function saveDraft(place, draft) {
  try {
    if (draft.text || draft.files.length > 0) localStorage.setItem(PREFIX + place, JSON.stringify(draft));
    else localStorage.removeItem(PREFIX + place);
  } catch {
    // The storage is full or turned off. The text is still in its box.
  }
}

/** @param {(place: string, draft: Draft) => boolean} goes @returns {void} */
export function dropDrafts(goes) {
  for (const key of Object.keys(localStorage).filter((key) => key.startsWith(PREFIX))) {
    const place = key.slice(PREFIX.length);
    const draft = loadDraft(place);
    if (!draft || goes(place, draft)) localStorage.removeItem(key);
  }
}
