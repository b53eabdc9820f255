// Keeps a chat current: it follows a running turn, and otherwise looks for what others have written.

import { holdAfterAnswer } from "./clicks.js";
import { refresh } from "./navigation.js";
import { find, keepingTheEnd, report, request, setText } from "./page.js";

/** @typedef {{settled: string, tail: string, status: string, question: string, isOver: boolean}} Update */

const POLL_MILLISECONDS = 1500;

/** @type {{source: EventSource, element: HTMLElement} | null} */
let followed = null;
let shownQuestion = "";
let isPolling = false;

/** @returns {void} */
export function follow() {
  const element = find("#live", HTMLElement);
  if (element && element === followed?.element) return;
  stopFollowing();
  if (!element) return;

  const source = new EventSource(`/s/${find("#thread", HTMLElement)?.dataset.session}/live`);
  followed = { source, element };
  shownQuestion = "";
  source.onmessage = (event) => apply(JSON.parse(event.data));
  // A stream starts from the turn's beginning, so it must not be picked up again by itself.
  source.onerror = () => {
    stopFollowing();
    find("#thread", HTMLElement)?.removeAttribute("data-version");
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
    setText("#announcer", find("#live", HTMLElement)?.innerText ?? "");
    refresh().catch(report);
  }
}

/** @param {string} html @returns {void} */
function showQuestion(html) {
  const place = find("#question", HTMLElement);
  if (!place || html === shownQuestion) return;
  shownQuestion = html;
  place.innerHTML = html;
  holdAfterAnswer(place);
  // It does not take the focus, or a key meant for the next message could approve it.
  setText("#announcer", place.querySelector("p")?.textContent ?? "");
}

/** @returns {Promise<void>} */
async function poll() {
  const thread = find("#thread[data-session]", HTMLElement);
  if (!thread || followed || isPolling || document.hidden) return;
  isPolling = true;
  try {
    const version = await (await request(`/s/${thread.dataset.session}/version`)).text();
    if (thread.isConnected && version !== thread.dataset.version) await refresh();
  } catch {
    // The next poll tries again, and whatever the user does next shows the cause.
  } finally {
    isPolling = false;
  }
}

setInterval(poll, POLL_MILLISECONDS);
document.addEventListener("visibilitychange", poll);
