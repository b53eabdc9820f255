// One click does one thing, though the page may put another button under the pointer at once.

import { find } from "./page.js";

const DOUBLE_CLICK_MILLISECONDS = 500;

let answeredAt = -Infinity;
let isClosingSidebar = false;

/**
 * A question that comes straight after an answer cannot be answered by the same double click.
 * @param {HTMLElement} question
 * @returns {void}
 */
export function holdAfterAnswer(question) {
  const wait = answeredAt + DOUBLE_CLICK_MILLISECONDS - performance.now();
  if (wait <= 0) return;
  for (const button of question.querySelectorAll("button")) {
    button.disabled = true;
    setTimeout(() => (button.disabled = false), wait);
  }
}

/** @param {PointerEvent} event @returns {void} */
function onPointerDown(event) {
  const sidebar = find("#sidebar:popover-open", HTMLElement);
  isClosingSidebar = sidebar !== null && event.target instanceof Node && !sidebar.contains(event.target);
}

/** @param {MouseEvent} event @returns {void} */
function onClick(event) {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  // A key that presses a button makes a click whose count is 0.
  const closesSidebar = isClosingSidebar && event.detail > 0;
  isClosingSidebar = false;
  if (closesSidebar || (event.detail > 1 && button?.type === "submit" && button.form)) {
    event.preventDefault();
    event.stopImmediatePropagation();
    if (closesSidebar) find("#sidebar:popover-open", HTMLElement)?.hidePopover();
  } else if (button?.closest("#question")) {
    answeredAt = performance.now();
  }
}

document.addEventListener("pointerdown", onPointerDown, true);
document.addEventListener("click", onClick, true);
