// A challenge, the spoken reply and the verdict.

import { post } from "./backend.js";
import { showDiagnostics } from "./diagnostics.js";
import * as recorder from "./recorder.js";
import { $, show } from "./screen.js";
import { say } from "./text.js";

let challenge;

export async function ask(user, signal) {
  try {
    challenge = await post("challenge", { user }, signal);
  } catch (error) {
    signal.throwIfAborted();
    lay("again");
    throw error;
  }
  showRound(0);
  showDiagnostics();
  recorder.fill(0);
  recorder.show("idle", "login.start");
  lay("challenge", "recorder");
}

export async function reply(signal) {
  const form = { challenge: challenge.id, rounds: challenge.rounds.length };
  let decision;
  try {
    decision = await recorder.record("login", form, onRound, signal);
  } catch (error) {
    signal.throwIfAborted();
    recorder.show("idle", "login.start");
    // A microphone that would not open has cost nothing. After anything else the challenge may be spent.
    if (!error.reason?.startsWith("MICROPHONE")) lay("again");
    throw error;
  }
  const { outcome, problem, diagnostics } = decision;
  lay("challenge", "verdict", "again");
  $("verdict").dataset.outcome = outcome;
  say($("outcome"), `outcome.${outcome}`);
  say($("advice"), problem ? `problem.${problem}` : `advice.${outcome}`, { user: challenge.userId });
  showDiagnostics(diagnostics);
}

function onRound({ round }) {
  showRound(round);
  recorder.show("listening", "login.listening");
}

function showRound(index) {
  const { question, digits } = challenge.rounds[index];
  say($("asking"), question && (index ? "login.second" : "login.answer"));
  $("asked").textContent = question;
  say($("then"), digits && (question ? "login.then" : "login.say"));
  $("digits").replaceChildren(
    ...Array.from(digits, (digit) => Object.assign(document.createElement("span"), { textContent: digit })),
  );
  say($("spoken-in"), `login.in.${challenge.language}`);
  $("spoken-in").dataset.spoken = challenge.language;
}

function lay(...parts) {
  for (const id of ["challenge", "recorder", "verdict", "again"]) $(id).hidden = !parts.includes(id);
  show("login");
  $(parts.includes("again") ? "again" : "record").focus();
}
