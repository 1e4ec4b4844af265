// Which screen is showing, the one task under way, and the notice that tells how it went.

import { hasText, say } from "./text.js";

export const $ = (id) => document.getElementById(id);

export let screen;
let task = new AbortController();

export function show(name) {
  if (screen === name) return;
  screen = document.body.dataset.showing = name;
  for (const part of document.querySelectorAll("[data-screen]")) {
    part.hidden = !part.dataset.screen.split(" ").includes(name);
  }
  for (const step of document.querySelectorAll("[data-step]")) {
    step.ariaCurrent = step.dataset.step === name ? "step" : null;
  }
  document.querySelector("[data-screen]:not([hidden]) [data-focus]")?.focus();
}

export function notify(kind, key, values) {
  $("notice").className = kind;
  say($("notice"), key, values);
  if (key) $("notice").scrollIntoView({ block: "nearest" });
}

/** Runs `work(signal)` in place of the task before it, and explains a refusal. */
export async function run(work) {
  task.abort();
  const { signal } = (task = new AbortController());
  notify("");
  try {
    await work(signal);
  } catch (error) {
    if (!signal.aborted) explain(error);
  }
}

function explain({ reason, message, details = {} }) {
  const { cause, problem, locked_until: until } = details;
  const keys = [`error.${reason}.${cause}`, `problem.${problem?.toLowerCase()}`, `error.${reason}`];
  notify("bad", keys.find(hasText) ?? "error.other", { message, until: until && new Date(until) });
}
