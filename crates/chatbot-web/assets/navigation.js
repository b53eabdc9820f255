// Fetches the server's screens, and puts them in place. It fires "shown" for a new screen, and "changed"
// for that and for a screen that was read again.

import { finish, readPage } from "./marking.js";
import { morph, morphChildren } from "./morph.js";
import { Refusal, busy, find, keepingTheEnd, on, request, say, scrollToEnd } from "./page.js";

// Only the answer to the latest of each is shown.
let latestVisit = 0;
let latestRefresh = 0;
/** The address of what is on the screen. After Back, the browser's is already another. */
let shownAddress = withoutHash(location.href);

/**
 * @param {Response | Promise<Response>} answer
 * @param {string} [hash]
 * @returns {Promise<void>}
 */
export async function visit(answer, hash = "") {
  const thisVisit = ++latestVisit;
  const response = await answer;
  const page = await readPage(response);
  if (thisVisit !== latestVisit) return;

  const isSameScreen = response.url === shownAddress;
  history.replaceState({ top: scrollY }, "");
  if (!isSameScreen) history.pushState(null, "", response.url + hash);
  put(page, isSameScreen);
  if (!isSameScreen) scrollTo(0, 0);
  show();
}

/**
 * Reads the screen again, or one like it, and leaves the reader's place and what is being typed alone.
 * @param {string} [address]
 * @returns {Promise<void>}
 */
export async function refresh(address = location.href) {
  const [thisVisit, thisRefresh] = [latestVisit, ++latestRefresh];
  const isLatest = () => thisVisit === latestVisit && thisRefresh === latestRefresh;
  try {
    const page = await readPage(await request(address));
    if (!isLatest()) return;
    const isSameScreen = address === location.href;
    history.replaceState(history.state, "", address);
    const focused = document.activeElement;
    if (isSameScreen && find("#thread", HTMLElement)) keepingTheEnd(() => put(page, true));
    else put(page, true);
    if (!focused?.isConnected) find("#main", HTMLElement)?.focus({ preventScroll: true });
    document.dispatchEvent(new Event("changed"));
  } catch (error) {
    if (!(error instanceof Refusal && error.status === 404)) throw error;
    if (isLatest()) await leaveWhatIsGone();
  }
}

/** @returns {Promise<void>} */
async function leaveWhatIsGone() {
  const main = find("#main", HTMLElement);
  if (main && find("#composer textarea", HTMLTextAreaElement)?.value) {
    const notice = Object.assign(document.createElement("p"), { className: "notice" });
    notice.textContent = "This chat has been deleted. What you were writing is still below, to copy.";
    find("#thread", HTMLElement)?.replaceChildren(notice);
    find("#heading h1", HTMLElement)?.replaceChildren("Deleted chat");
    return;
  }
  const page = await readPage(await request("/"));
  history.replaceState(null, "", "/");
  put(page, false);
  document.dispatchEvent(new Event("changed"));
  if (!find("dialog[open], #toast:popover-open", HTMLElement)) say("What was open here has been deleted.");
}

/** @param {Document} page @param {boolean} isSameScreen @returns {void} */
function put(page, isSameScreen) {
  const [main, sidebar] = [find("#main", HTMLElement), find("#sidebar", HTMLElement)];
  const [freshMain, freshSidebar] = [page.getElementById("main"), page.getElementById("sidebar")];
  if (!main || !sidebar || !freshMain || !freshSidebar) return location.reload();

  document.title = page.title;
  shownAddress = withoutHash(location.href);
  morphChildren(sidebar, freshSidebar);
  if (isSameScreen) morph(main, freshMain);
  else main.replaceWith(freshMain);
}

/** @param {number} [top] where the reader was, if they have been here before @returns {void} */
function show(top) {
  // The last screen may have been asked for again while this one was on its way.
  latestRefresh += 1;
  document.dispatchEvent(new Event("shown"));
  find("#main", HTMLElement)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("changed"));

  const target = find(".target", HTMLElement);
  const goal = find(".target mark", HTMLElement) ?? target ?? document.getElementById(location.hash.slice(1));
  if (top !== undefined) {
    scrollTo(0, top);
  } else if (goal) {
    goal.scrollIntoView({ block: goal.offsetHeight > innerHeight / 2 ? "start" : "center" });
    target?.focus({ preventScroll: true });
  } else if (find("#thread", HTMLElement)) {
    scrollToEnd();
  }
}

/** @param {string} address @returns {string} */
function withoutHash(address) {
  return address.split("#")[0];
}

/** @returns {Promise<void>} */
async function goBackOrForward() {
  if (withoutHash(location.href) === shownAddress) return;
  const thisVisit = ++latestVisit;
  const response = await request(location.href).catch(() => location.reload());
  const page = response && (await readPage(response));
  if (!page || thisVisit !== latestVisit) return;
  put(page, false);
  show(history.state?.top);
}

/** @param {HTMLElement} link @param {MouseEvent} event @returns {Promise<void>} */
async function follow(link, event) {
  if (!(link instanceof HTMLAnchorElement) || link.target || link.hasAttribute("download")) return;
  const opensElsewhere = event.ctrlKey || event.metaKey || event.shiftKey || event.altKey;
  if (opensElsewhere || link.getAttribute("href")?.startsWith("#")) return;
  event.preventDefault();
  say("");
  if (!link.hasAttribute("data-in-place")) return visit(request(link.href), link.hash);

  // Another version takes this one's place, and its arrows stay under the pointer and keep the focus.
  const arrows = () => Array.from(document.querySelectorAll(".versions"));
  const place = arrows().findIndex((group) => group.contains(link));
  const top = link.closest(".versions")?.getBoundingClientRect().top ?? 0;
  const label = link.ariaLabel;
  await refresh(link.href);
  const group = arrows()[place];
  if (!group) return;
  scrollBy(0, group.getBoundingClientRect().top - top);
  (find(`[aria-label="${label}"]`, HTMLElement, group) ?? find("a", HTMLElement, group))?.focus();
}

/** @returns {void} */
export function start() {
  history.scrollRestoration = "manual";
  on("click", "a[href]", follow);
  addEventListener("popstate", () => busy(goBackOrForward));
  addEventListener("pagehide", () => history.replaceState({ top: scrollY }, ""));
  finish(document);
  show(history.state?.top);
}
