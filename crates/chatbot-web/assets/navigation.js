// Fetches the server's pages, and swaps in their parts. It fires "shown" for a new screen, and
// "refreshed" when only the parts marked data-region were read again.

import { find, keepingTheEnd, parse, request, scrollToEnd } from "./page.js";

// Only the answer to the latest visit is shown.
let latestVisit = 0;

/** @param {Response | Promise<Response>} answer @returns {Promise<void>} */
export async function visit(answer) {
  const thisVisit = ++latestVisit;
  const response = await answer;
  const page = parse(await response.text());
  if (thisVisit !== latestVisit) return;

  const isSamePage = response.url === location.href;
  if (!isSamePage) history.pushState(null, "", response.url);
  const former = scrollY;
  swap(page, ["main", "recent"]);
  find("#sidebar:popover-open", HTMLElement)?.hidePopover();
  find("#main", HTMLElement)?.focus({ preventScroll: true });
  scrollTo(0, isSamePage ? former : 0);
  show();
}

/** @returns {void} */
export function show() {
  document.dispatchEvent(new Event("shown"));
  const target = find(".target", HTMLElement);
  if (target) {
    target.scrollIntoView({ block: target.offsetHeight > innerHeight / 2 ? "start" : "center" });
    if (!find("[name=edit]", HTMLElement)) target.focus({ preventScroll: true });
  } else if (find("#thread", HTMLElement)) {
    scrollToEnd();
  }
}

/**
 * Leaves the message that is being written, and the reader's place, alone.
 * @returns {Promise<void>}
 */
export async function refresh() {
  const thisVisit = latestVisit;
  const address = location.href;
  const page = parse(await (await request(address)).text());
  if (thisVisit !== latestVisit || address !== location.href) return;

  for (const fold of document.querySelectorAll("details[id][open]")) {
    page.getElementById(fold.id)?.setAttribute("open", "");
  }
  const focused = document.activeElement;
  keepingTheEnd(() => swap(page, Array.from(page.querySelectorAll("[data-region]"), (region) => region.id)));
  if (!focused?.isConnected) find("#main", HTMLElement)?.focus({ preventScroll: true });
  document.dispatchEvent(new Event("refreshed"));
}

/** @param {Document} page @param {string[]} ids @returns {void} */
function swap(page, ids) {
  document.title = page.title;
  for (const id of ids) {
    const former = document.getElementById(id);
    const fresh = page.getElementById(id);
    if (!former || !fresh || (id !== "main" && former.isEqualNode(fresh))) continue;
    const top = former.scrollTop;
    former.replaceWith(fresh);
    fresh.scrollTop = top;
  }
}
