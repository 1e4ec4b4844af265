// The panel with each factor's evidence, and how long each worker took.

import { $ } from "./screen.js";
import { say, translate } from "./text.js";

const FACTORS = ["identity", "knowledge", "freshness"];

/** With no argument it says what will be checked. Null means that the API key may not see evidence. */
export function showDiagnostics(diagnostics) {
  const about = diagnostics ? "after" : diagnostics === null ? "withheld" : "before";
  say($("diagnostics-about"), `diagnostics.${about}`);
  $("rounds").replaceChildren(...(diagnostics?.rounds ?? [{}]).map(round));
}

function round(found) {
  const view = copy("round");
  const checked = FACTORS.filter((name) => found[name]);
  const shown = checked.length ? checked : FACTORS;
  view.querySelector(".factors").append(...shown.map((name) => factor(name, found[name])));
  if (found.milliseconds) {
    view.querySelector(".measured").hidden = false;
    say(part(view, "speech"), "audio.seconds", { value: found.speechSeconds.toFixed(1) });
    part(view, "snr").textContent = `${Math.round(found.snrDb)} dB`;
    say(part(view, "band"), found.narrowband ? "audio.narrow" : "audio.wide");
    const laps = Object.entries(found.milliseconds).sort(([, a], [, b]) => a - b);
    view.querySelector(".timings").append(...laps.map(([worker, time]) => timing(worker, time, laps.at(-1)[1])));
  }
  return view;
}

function factor(name, evidence) {
  const view = copy("factor");
  view.dataset.factor = name;
  say(view.querySelector("h3"), `factor.${name}`);
  if (!evidence) {
    say(view.querySelector(".hint"), `factor.${name}.about`);
    return view;
  }
  // JSON carries an infinity as a string.
  const [ratio, threshold] = [evidence.logLikelihoodRatio, evidence.threshold].map(Number);
  view.dataset.passed = evidence.passed;
  // The threshold is at the middle of the scale, and no margin runs off its ends.
  view.style.setProperty("--share", 0.5 + Math.atan((ratio - threshold) / 6) / Math.PI || 0);
  say(view.querySelector(".mark"), evidence.passed ? "factor.passed" : "factor.failed");
  say(view.querySelector(".hint"), "factor.evidence", { ratio: ratio.toFixed(1), threshold: threshold.toFixed(1) });
  return view;
}

function timing(worker, milliseconds, longest) {
  const view = copy("timing");
  say(part(view, "worker"), `worker.${worker}`);
  part(view, "time").textContent = `${Math.round(milliseconds)} ms`;
  view.style.setProperty("--share", milliseconds / longest);
  return view;
}

function copy(template) {
  const view = document.importNode($(template).content.firstElementChild, true);
  translate(view);
  return view;
}

const part = (view, name) => view.querySelector(`[data-part=${name}]`);
