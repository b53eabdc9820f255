// Keeps the screen current: it follows a running turn, and looks for what other tabs and programs have changed.

import { holdAfterAnswer } from "./clicks.js";
import { refreshDialog } from "./dialogs.js";
import { refresh } from "./navigation.js";
import { busy, find, keepingTheEnd, request, setText } from "./page.js";

/** @typedef {{settled: string, tail: string, status: string, question: string, isOver: boolean}} Update */

const POLL_MILLISECONDS = 1500;

/** @type {{source: EventSource, element: HTMLElement} | null} */
let followed = null;
let shownQuestion = "";
let isPolling = false;

/** @returns {void} */
function follow() {
  const element = find("#live", HTMLElement);
  if (element && element === followed?.element) return;
  stopFollowing();
  if (!element) return;

  find("#settled", HTMLElement)?.replaceChildren();
  const source = new EventSource(`/s/${find("#main", HTMLElement)?.dataset.watch}/live`);
  followed = { source, element };
  showQuestion("");
  source.onmessage = (event) => apply(JSON.parse(event.data));
  // A stream starts from the turn's beginning, so it must not be picked up again by itself.
  source.onerror = () => {
    stopFollowing();
    find("#main", HTMLElement)?.removeAttribute("data-version");
    setText("#status", "The connection was lost. Trying again…");
  };
}

/** @returns {void} */
function stopFollowing() {
  followed?.source.close();
  followed = null;
}

/** @param {Update} update @returns {void} */
function apply(update) {
  keepingTheEnd(() => {
    const wasOpen = find("#tail details[open]", HTMLElement) !== null;
    find("#settled", HTMLElement)?.insertAdjacentHTML("beforeend", update.settled);
    const tail = find("#tail", HTMLElement);
    if (tail) tail.innerHTML = update.tail;
    if (wasOpen) tail?.querySelector("details")?.setAttribute("open", "");
    setText("#status", update.status);
    showQuestion(update.question);
  });
  if (update.isOver) {
    stopFollowing();
    setText("#announcer", find("#live article", HTMLElement)?.innerText ?? "");
    busy(refresh);
  }
}

/** @param {string} html @returns {void} */
function showQuestion(html) {
  const place = find("#question", HTMLElement);
  if (!place || (html !== "" && html === shownQuestion)) return;
  shownQuestion = html;
  place.innerHTML = html;
  holdAfterAnswer(place);
  // It does not take the focus, or a key meant for the next message could approve it.
  setText("#announcer", place.querySelector("p")?.textContent ?? "");
}

/** @returns {Promise<void>} */
async function poll() {
  const main = find("#main", HTMLElement);
  if (!main || isPolling || document.hidden || document.documentElement.hasAttribute("data-busy")) return;
  isPolling = true;
  try {
    const { watch } = main.dataset;
    const version = await (await request(watch ? `/version?watch=${watch}` : "/version")).text();
    if (main.isConnected && version !== main.dataset.version) await Promise.all([refresh(), refreshDialog()]);
  } catch {
    // The next poll tries again, and whatever the user does next shows the cause.
  } finally {
    isPolling = false;
  }
}

setInterval(poll, POLL_MILLISECONDS);
document.addEventListener("visibilitychange", poll);
document.addEventListener("changed", follow);
