import { Refusal } from "./backend.js";

// The browser's processing for calls changes how a voice sounds, and Voxgate wants it as it is.
const UNPROCESSED = { echoCancellation: false, noiseSuppression: false, autoGainControl: false };
const REASONS = {
  NotAllowedError: "MICROPHONE_REFUSED",
  SecurityError: "MICROPHONE_REFUSED",
  NotFoundError: "MICROPHONE_MISSING",
};

/** Hands `onSamples` an Int16Array at a time, until it is closed. Calls `onEnded` if it is unplugged. */
export async function openMicrophone(onSamples, onEnded) {
  const context = new AudioContext({ latencyHint: "playback" });
  let stream;
  try {
    await context.audioWorklet.addModule("/static/capture.js");
    stream = await navigator.mediaDevices.getUserMedia({ audio: UNPROCESSED });
  } catch (error) {
    context.close();
    throw new Refusal({ reason: REASONS[error.name] ?? "MICROPHONE_BUSY" });
  }
  const mono = { numberOfOutputs: 0, channelCount: 1, channelCountMode: "explicit" };
  const capture = new AudioWorkletNode(context, "capture", mono);
  capture.port.onmessage = ({ data }) => onSamples(data);
  context.createMediaStreamSource(stream).connect(capture);
  const [track] = stream.getTracks();
  track.onended = onEnded;

  function close() {
    if (!capture.port.onmessage) return;
    capture.port.onmessage = null;
    track.stop();
    context.close();
  }
  return { sampleRate: context.sampleRate, close };
}

/** From 0 at 60 dB below full scale to 1 at 10 dB below. */
export function loudness(samples) {
  const power = samples.reduce((sum, sample) => sum + (sample / 32768) ** 2, 0) / samples.length;
  return Math.max(0, Math.min(1, (10 * Math.log10(power) + 60) / 50));
}
