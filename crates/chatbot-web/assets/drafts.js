// Unsent messages, kept in the browser for each account and place. It fires "draft" when one changes
// other than by typing: by an upload, by an erasure, or in another tab.

/** @typedef {{id: string, name: string}} DraftFile */
/** @typedef {{text: string, files: DraftFile[]}} Draft */

const PREFIX = `draft:${document.body.dataset.account}:`;
/** @type {Map<string, Draft>} They are here too, since the storage may be full or turned off. */
const drafts = new Map();

/** @param {string} place @returns {Draft | null} */
export function loadDraft(place) {
  try {
    return drafts.get(place) ?? JSON.parse(localStorage.getItem(PREFIX + place) ?? "null");
  } catch {
    return null;
  }
}

/** @param {string} place @param {Draft} draft @returns {void} */
export function saveDraft(place, draft) {
  drafts.set(place, draft);
  try {
    if (draft.text || draft.files.length > 0) localStorage.setItem(PREFIX + place, JSON.stringify(draft));
    else localStorage.removeItem(PREFIX + place);
  } catch {
    // It is kept until this tab is closed.
  }
}

/** @param {(place: string, draft: Draft) => boolean} goes @returns {void} */
export function dropDrafts(goes) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  for (const place of new Set([...keys.map((key) => key.slice(PREFIX.length)), ...drafts.keys()])) {
    const draft = loadDraft(place);
    if (draft && !goes(place, draft)) continue;
    drafts.delete(place);
    localStorage.removeItem(PREFIX + place);
  }
  document.dispatchEvent(new Event("draft"));
}

addEventListener("storage", ({ key }) => {
  if (!key?.startsWith(PREFIX)) return;
  drafts.delete(key.slice(PREFIX.length));
  document.dispatchEvent(new Event("draft"));
});
