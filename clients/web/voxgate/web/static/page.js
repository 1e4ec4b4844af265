// The way through the page: a name, then enrolment for a new person, then logins.

import { post } from "./backend.js";
import { showDiagnostics } from "./diagnostics.js";
import { clearForm, enroll } from "./enrollment.js";
import { ask, reply } from "./login.js";
import * as recorder from "./recorder.js";
import { $, notify, run, screen, show } from "./screen.js";
import { text } from "./text.js";

let user;
let isKnown = false;

function start() {
  clearForm();
  showDiagnostics();
  show("name");
}

async function identify(signal) {
  user = $("user").value.trim();
  const found = await post("user", { user }, signal).catch((error) => {
    if (error.reason !== "USER_NOT_FOUND") throw error;
  });
  localStorage.setItem("user", user);
  $("who").textContent = user;
  isKnown = Boolean(found);
  if (found?.state === "USER_STATE_ENROLLED") await ask(user, signal);
  else show("setup");
}

async function readPassage(signal) {
  await enroll(user, isKnown, signal);
  isKnown = true;
  await ask(user, signal);
  notify("good", "notice.enrolled");
}

function enrollAgain() {
  showDiagnostics();
  show("setup");
  notify("plain", "notice.replacing");
}

async function erase(signal) {
  await post("erase", { user }, signal);
  localStorage.removeItem("user");
  $("user").value = "";
  start();
  notify("good", "notice.erased", { user });
}

for (const [id, work] of [["name-form", identify], ["setup-form", readPassage]]) {
  $(id).addEventListener("submit", (event) => {
    event.preventDefault();
    run(work);
  });
}
$("record").addEventListener("click", () => {
  if (recorder.isIdle()) run(screen === "reading" ? readPassage : reply);
  else recorder.finish();
});
$("again").addEventListener("click", () => run((signal) => ask(user, signal)));
$("enroll-again").addEventListener("click", () => run(enrollAgain));
$("erase").addEventListener("click", () => confirm(text("account.confirm", { user })) && run(erase));
$("leave").addEventListener("click", () => run(start));

$("user").value = localStorage.getItem("user") ?? "";
start();
