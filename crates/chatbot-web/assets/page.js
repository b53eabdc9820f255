// What every part of the script needs: elements, requests, and a way to tell the user something.

const TOAST_MILLISECONDS = 10_000;
const NEAR_THE_END_PIXELS = 120;
let toastTimer = 0;
let tasks = 0;

/** The server has answered, with words for the user. */
export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} [within]
 * @returns {T | null}
 */
export function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  return element instanceof type ? element : null;
}

/** @param {string} selector @param {ParentNode} [within] @returns {HTMLElement[]} */
export function findAll(selector, within = document) {
  return Array.from(within.querySelectorAll(selector)).filter((element) => element instanceof HTMLElement);
}

/**
 * Listens for an event at every element that matches, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => unknown} handle
 * @returns {void}
 */
export function on(type, selector, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element ? event.target.closest(selector) : null;
    if (element instanceof HTMLElement && !event.defaultPrevented) busy(async () => handle(element, event));
  });
}

/**
 * Shows that the page is at work until that is done, and tells the user if it fails.
 * @param {() => Promise<unknown>} work
 * @returns {Promise<void>}
 */
export async function busy(work) {
  document.documentElement.toggleAttribute("data-busy", ++tasks > 0);
  try {
    await work();
  } catch (error) {
    say(messageOf(error));
  }
  document.documentElement.toggleAttribute("data-busy", --tasks > 0);
}

/** @param {string} selector @param {string} text @returns {void} */
export function setText(selector, text) {
  const element = document.querySelector(selector);
  if (element && element.textContent !== text) element.textContent = text;
}

/** @param {string} text @returns {void} */
export function say(text) {
  const toast = find("#toast", HTMLElement);
  // Shown anew, it lies above any dialog.
  toast?.togglePopover(false);
  toast?.togglePopover(text !== "");
  setText("#toast", text);
  clearTimeout(toastTimer);
  if (text) toastTimer = setTimeout(() => say(""), TOAST_MILLISECONDS);
}

/** @param {unknown} error @returns {string} */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}

/**
 * Fails with words for the user.
 * @param {string} url
 * @param {RequestInit} [options]
 * @returns {Promise<Response>}
 */
export async function request(url, options) {
  const headers = { "X-Chatbot-Account": document.body.dataset.account ?? "" };
  const response = await fetch(url, { ...options, headers }).catch(() => {
    throw new Error("Chatbot cannot be reached. Check that it is running, and try again.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    location.reload();
    throw new Error("Log in again.");
  }
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  throw new Refusal((page.querySelector("#failure") ?? page.body).textContent ?? "", response.status);
}

/** @param {HTMLFormElement} form @param {HTMLElement | null} [button] @returns {URLSearchParams} */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  new FormData(form, button).forEach((value, name) => fields.append(name, String(value)));
  return fields;
}

/** @param {string} name @returns {string} */
export function iconHtml(name) {
  return `<svg class="icon" aria-hidden="true"><use href="#i-${name}"/></svg>`;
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
