// The page's words. An element names its text by key, so that it can change language at any moment.

const TAGS = { en: "en", zh: "zh-Hant" };
const load = async (code) => [code, await (await fetch(`/static/${TAGS[code]}.json`)).json()];
const texts = Object.fromEntries(await Promise.all(Object.keys(TAGS).map(load)));
const valuesOf = new WeakMap();

export let language;

export const hasText = (key) => key in texts.en;

export function text(key, values = {}) {
  return texts[language][key].replace(/\{(\w+)\}/g, (_, name) => {
    const value = values[name];
    return value instanceof Date ? formatTime(value) : value;
  });
}

/** Puts a text in an element, or with no key empties it. */
export function say(element, key, values) {
  if (key) element.dataset.text = key;
  else delete element.dataset.text;
  valuesOf.set(element, values);
  element.textContent = key ? text(key, values) : "";
}

export function translate(root) {
  for (const element of root.querySelectorAll("[data-text]")) {
    say(element, element.dataset.text, valuesOf.get(element));
  }
}

function formatTime(time) {
  const today = time.toDateString() === new Date().toDateString();
  return time.toLocaleString(TAGS[language], { timeStyle: "medium", dateStyle: today ? undefined : "medium" });
}

function setLanguage(code) {
  language = code;
  document.documentElement.lang = TAGS[code];
  for (const button of buttons) button.ariaPressed = button.dataset.language === code;
  translate(document);
}

const buttons = document.querySelectorAll("[data-language]");
for (const button of buttons) {
  button.addEventListener("click", () => {
    localStorage.setItem("language", button.dataset.language);
    setLanguage(button.dataset.language);
  });
}
setLanguage((localStorage.getItem("language") ?? navigator.language).startsWith("zh") ? "zh" : "en");
