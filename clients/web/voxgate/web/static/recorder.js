// The round button with its ring and live level, and the one recording that it controls.

import { converse } from "./backend.js";
import { loudness, openMicrophone } from "./microphone.js";
import { say } from "./text.js";

const recorder = document.getElementById("recorder");
const ring = document.getElementById("ring");
const status = document.getElementById("status");
let endRecording = null;

export const isIdle = () => recorder.dataset.state === "idle";

/** Tells Voxgate that the person has finished, if a recording is under way. */
export const finish = () => endRecording?.();

export function show(state, key, values) {
  recorder.dataset.state = state;
  say(status, key, values);
}

export function fill(share) {
  recorder.style.setProperty("--filled", share);
  ring.ariaValueNow = Math.round(share * 100);
}

/** Streams the microphone to the backend until it has a result. `onEvent` hears what comes before. */
export async function record(name, form, onEvent, signal) {
  show("waiting", "recorder.opening");
  const microphone = await openMicrophone((samples) => {
    recorder.style.setProperty("--level", loudness(samples));
    call.send(samples);
  }, finish);
  if (signal.aborted) {
    microphone.close();
    throw signal.reason;
  }
  const call = converse(name, { ...form, sampleRate: microphone.sampleRate }, hear, signal);

  function hear(event) {
    if (endRecording) onEvent(event);
  }
  function release() {
    endRecording = null;
    microphone.close();
    recorder.style.setProperty("--level", 0);
  }
  endRecording = () => {
    release();
    call.send("finished");
    show("waiting", "recorder.working");
  };
  return call.result.finally(release);
}
