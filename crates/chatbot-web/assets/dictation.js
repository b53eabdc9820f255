// The microphone. Nothing leaves the browser until the user has read where it goes, and has pressed the button.

import { addWords } from "./composer.js";
import { find, findAll, on, request, say } from "./page.js";

const SAMPLES_PER_SECOND = 16_000;
const LONGEST_MINUTES = 10;
/** Below this nothing was said, and a speech model would make something up. */
const QUIETEST_PEAK = 0.003;
const NOT_ENCRYPTED = "A browser records only on an encrypted page. Open this one over HTTPS, or on localhost.";
const NO_MICROPHONE = "The microphone cannot be used. Check that there is one, and allow it for this page.";

/** @typedef {{place: string, stop: () => Promise<Blob>}} Dictation */
/** @type {Dictation | null} It stays after a failure, so that nothing must be said again. */
let current = null;

/** @param {MediaStream} stream @returns {() => Promise<Blob>} what ends it, and may be called again */
function record(stream) {
  const recorder = new MediaRecorder(stream);
  /** @type {Promise<Blob>} */
  const sound = new Promise((resolve) => recorder.addEventListener("dataavailable", ({ data }) => resolve(data)));
  recorder.start();
  return () => {
    if (recorder.state !== "inactive") recorder.stop();
    for (const track of stream.getTracks()) track.stop();
    return sound;
  };
}

/**
 * @param {string} text it is hidden if there is none
 * @param {"recording" | "held" | "sending"} state
 * @returns {void}
 */
function show(text, state) {
  const row = find("#dictation", HTMLElement);
  if (!row) return;
  row.hidden = !text;
  row.firstElementChild?.replaceChildren(text);
  row.firstElementChild?.classList.toggle("working", state !== "held");
  for (const button of findAll("[data-transcribe]", row)) button.toggleAttribute("disabled", state === "sending");
}

/** @param {HTMLElement} button @returns {Promise<void>} */
async function start(button) {
  if (current) return transcribe();
  if (!navigator.mediaDevices) return say(NOT_ENCRYPTED);
  const place = button.closest("form")?.dataset.place ?? "";
  const stream = await navigator.mediaDevices.getUserMedia({ audio: true }).catch(() => null);
  if (!stream) return say(NO_MICROPHONE);

  const own = { place, stop: record(stream) };
  // The browser may have asked for a long time.
  if (current || place !== find("#composer", HTMLElement)?.dataset.place) return void own.stop();
  current = own;
  say("");
  show(`Listening. ${button.dataset.receiver}`, "recording");
  find("[data-transcribe]", HTMLElement)?.focus();
  setTimeout(() => {
    if (current !== own) return;
    own.stop();
    show(`It stopped after ${LONGEST_MINUTES} minutes. ${button.dataset.receiver}`, "held");
  }, LONGEST_MINUTES * 60_000);
}

/**
 * Each browser records in a format of its own, and local servers take few.
 * @param {Blob} sound
 * @returns {Promise<Int16Array<ArrayBuffer> | null>} null for silence
 */
async function samplesOf(sound) {
  const context = new OfflineAudioContext(1, 1, SAMPLES_PER_SECOND);
  const decoded = await context.decodeAudioData(await sound.arrayBuffer()).catch(() => null);
  const levels = decoded?.getChannelData(0) ?? new Float32Array();
  if (!levels.some((level) => Math.abs(level) > QUIETEST_PEAK)) return null;
  return new Int16Array(levels.map((level) => Math.max(-1, Math.min(1, level)) * 0x7fff));
}

/** @returns {Promise<void>} */
async function transcribe() {
  const own = current;
  if (!own || find("[data-transcribe]:disabled", HTMLElement)) return;
  show("Turning it into text…", "sending");
  const samples = await samplesOf(await own.stop());
  if (current !== own) return;
  if (!samples) {
    discard();
    return say("Nothing was heard, so nothing was sent. Check the microphone.");
  }
  try {
    const words = await (await request("/dictation", { method: "POST", body: samples })).json();
    // Words that were sent are kept for their chat, even if another is shown by now.
    if (current === own || own.place !== find("#composer", HTMLElement)?.dataset.place) addWords(own.place, words);
    if (current === own) discard();
  } catch (error) {
    if (current === own) show("Your recording is still here, so you can try again.", "held");
    throw error;
  }
}

/** @returns {void} */
function discard() {
  current?.stop();
  current = null;
  show("", "held");
  find("#composer textarea", HTMLElement)?.focus();
}

on("click", "#dictate", start);
on("click", "[data-transcribe]", transcribe);
on("click", "[data-discard]", discard);
// The microphone is never on where the page does not show it.
document.addEventListener("changed", () => {
  if (current && !find("#dictation:not([hidden])", HTMLElement)) discard();
});
