// Runs on the audio thread, and posts the microphone as 16-bit samples, about 40 ms at a time.

const CHUNK = Math.round(sampleRate * 0.04);

class Capture extends AudioWorkletProcessor {
  #samples = new Int16Array(CHUNK);
  #count = 0;

  process([[channel = []]]) {
    for (const sample of channel) {
      this.#samples[this.#count++] = Math.max(-1, Math.min(1, sample)) * 32767;
      if (this.#count === CHUNK) {
        this.port.postMessage(this.#samples);
        this.#count = 0;
      }
    }
    return true;
  }
}

registerProcessor("capture", Capture);
