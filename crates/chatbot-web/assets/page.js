// What every part of the script needs: elements, requests, and a way to tell the user something.

const TOAST_MILLISECONDS = 10_000;
const NEAR_THE_END_PIXELS = 120;
let toastTimer = 0;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T | null}
 */
export function find(selector, type) {
  const element = document.querySelector(selector);
  return element instanceof type ? element : null;
}

/** @param {string} selector @param {string} text @returns {void} */
export function setText(selector, text) {
  const element = document.querySelector(selector);
  if (element && element.textContent !== text) element.textContent = text;
}

/** @param {string} text @returns {void} */
export function say(text) {
  setText("#toast", text);
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => setText("#toast", ""), TOAST_MILLISECONDS);
}

/** @param {unknown} error @returns {void} */
export function report(error) {
  say(error instanceof Error ? error.message : String(error));
}

/** @param {string} html @returns {Document} */
export function parse(html) {
  return new DOMParser().parseFromString(html, "text/html");
}

/**
 * Fails with words for the user.
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function request(url, options) {
  const response = await fetch(url, options).catch(() => {
    throw new Error("The server cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    location.reload();
    throw new Error("Log in again.");
  }
  const page = parse(await response.text());
  throw new Error((page.querySelector("#failure") ?? page.body).textContent ?? "");
}

/** @returns {void} */
export function scrollToEnd() {
  scrollTo(0, document.documentElement.scrollHeight);
}

/**
 * A reader who is at the end stays there, and one who has scrolled up is left alone.
 * @param {() => void} change
 * @returns {void}
 */
export function keepingTheEnd(change) {
  const below = document.documentElement.scrollHeight - scrollY - innerHeight;
  change();
  if (below < NEAR_THE_END_PIXELS) scrollToEnd();
}
