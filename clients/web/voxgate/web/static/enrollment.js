// Consent, a question and its answer, then the passage.

import * as recorder from "./recorder.js";
import { $, show } from "./screen.js";
import { language } from "./text.js";

// How long no new speech ends the reading, once there is enough to enrol and before then.
const PATIENCE_MS = { enough: 4000, tooLittle: 15000 };

$("question").addEventListener("change", showOwnQuestion);
$("answer").addEventListener("input", () => ($("answer").ariaInvalid = null));

function showOwnQuestion() {
  $("own-question").required = $("question").value === "own";
  $("own").hidden = !$("own-question").required;
}

export function clearForm() {
  $("setup-form").reset();
  $("answer").ariaInvalid = null;
  showOwnQuestion();
}

export async function enroll(user, replace, signal) {
  const form = {
    user,
    replace,
    language,
    consent: $("consent").checked,
    question: $($("own").hidden ? "question" : "own-question").value,
    answer: $("answer").value,
  };
  let heard = -1;
  let silence;

  // The first progress means that Voxgate has taken the answer, so nobody reads in vain.
  function onProgress({ progress: { speechSeconds, minimumSeconds, targetSeconds } }) {
    if (speechSeconds <= heard) return;
    heard = speechSeconds;
    $("recorder").hidden = false;
    show("reading");
    recorder.show("listening", "reading.listening");
    recorder.fill(Math.min(1, heard / targetSeconds));
    clearTimeout(silence);
    silence = setTimeout(recorder.finish, PATIENCE_MS[heard < minimumSeconds ? "tooLittle" : "enough"]);
    if (heard >= targetSeconds) recorder.finish();
  }

  try {
    await recorder.record("enroll", form, onProgress, signal);
  } catch (error) {
    signal.throwIfAborted();
    recorder.fill(0);
    recorder.show("idle", "reading.again");
    if (error.reason === "ANSWER_UNUSABLE") {
      show("setup");
      $("answer").ariaInvalid = true;
      $("answer").focus();
    }
    throw error;
  } finally {
    clearTimeout(silence);
  }
  clearForm();
}
