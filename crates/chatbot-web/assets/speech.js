// Reads a reply aloud. It uses only the device's own voices, since the others send the text to their maker.

import { findAll, on, say } from "./page.js";

const VOICES_MILLISECONDS = 1000;
const NO_VOICE = "This device has no voice of its own for that. You can add one in its settings, under speech.";

/** @returns {Promise<SpeechSynthesisVoice[]>} */
async function ownVoices() {
  if (!window.speechSynthesis) return [];
  if (speechSynthesis.getVoices().length === 0) {
    await new Promise((resolve) => {
      speechSynthesis.addEventListener("voiceschanged", resolve, { once: true });
      setTimeout(resolve, VOICES_MILLISECONDS);
    });
  }
  return speechSynthesis.getVoices().filter((voice) => voice.localService);
}

/** @param {Element} reply @returns {string[]} its paragraphs, without its code */
function paragraphsOf(reply) {
  const blocks = findAll(".prose > :not(figure)", reply);
  return blocks.flatMap((block) => block.innerText.split("\n")).filter((line) => line.trim());
}

/** @returns {void} */
function stop() {
  for (const button of findAll("[data-speak][aria-pressed]")) {
    button.ariaPressed = null;
    speechSynthesis.cancel();
  }
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function read(button) {
  const wasReading = button.ariaPressed === "true";
  stop();
  if (wasReading) return;

  const voices = await ownVoices();
  const own = voices.filter((voice) => voice.lang.startsWith(navigator.language.split("-")[0]));
  const voice = own.find((voice) => voice.default) ?? own[0] ?? voices[0];
  if (!voice) return say(NO_VOICE);

  // Some browsers fall silent in the middle of one long utterance.
  const paragraphs = paragraphsOf(button.closest("article") ?? button);
  const utterances = paragraphs.map((text) => Object.assign(new SpeechSynthesisUtterance(text), { voice }));
  utterances.at(-1)?.addEventListener("end", () => (button.ariaPressed = null));
  button.ariaPressed = utterances.length > 0 ? "true" : null;
  for (const utterance of utterances) speechSynthesis.speak(utterance);
}

on("click", "[data-speak]", read);
document.addEventListener("shown", () => {
  stop();
  if (window.speechSynthesis?.speaking) speechSynthesis.cancel();
});
