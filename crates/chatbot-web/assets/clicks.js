// One click does one thing, though the page may put another button under the pointer at once.

const DOUBLE_CLICK_MILLISECONDS = 500;

let answeredAt = -Infinity;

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

/** @param {MouseEvent} event @returns {void} */
function onClick(event) {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  if (event.detail > 1 && button?.type === "submit" && button.form) {
    event.preventDefault();
    event.stopImmediatePropagation();
  } else if (button?.closest("#question")) {
    answeredAt = performance.now();
  }
}

document.addEventListener("click", onClick, true);
