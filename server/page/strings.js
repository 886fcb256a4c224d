// The page's own words. A locale add-on gives others under the same keys.

const ENGLISH = {
  search: "Search, or ask a question",
  ask: "Ask",
  hint: "Type to search, and press Enter for an answer.",
  keyboard: "/ goes to the search box, ↓ and ↑ through the hits, and Enter opens one.",
  filters: "Filters",
  types: "File types",
  folder: "In folder",
  since: "Changed since",
  mode: "Words or meaning",
  hybrid: "Both",
  keyword: "Words",
  vector: "Meaning",
  expression: "Filter expression",
  keys: "Keys: {keys}",
  hit: "1 passage in {ms} ms",
  hits: "{count} passages in {ms} ms",
  completed: "for “{query}”",
  nothing: "Nothing was found.",
  more: "Show more",
  answer: "Answer",
  stop: "Stop",
  source: "Source {number}",
  changed: "changed since it was indexed",
  unsupported: "No source supports: {text}",
  doubtful: "Not in the words of its source: {text}",
  inventedQuote: "No source has the quote: {text}",
  inventedSource: "[?] stands for a source that does not exist.",
  cutShort: "The answer was cut short.",
  status: "Sources {sources} · Chunks {chunks} · {model}",
  keywordOnly: "keyword search",
  empty: "The index is empty",
  offline: "The server cannot be reached.",
  token: "This server needs its token",
  unlock: "Unlock",
  wrongToken: "That is not the token.",
  theme: "Theme",
  system: "System",
  light: "Light",
  dark: "Dark",
  language: "Language",
};

/** @typedef {keyof typeof ENGLISH} Key */

/** @type {Record<string, string>} */
let translated = {};

/**
 * @param {Key} key
 * @param {Record<string, string | number>} values
 * @returns {string}
 */
export function say(key, values = {}) {
  /** @type {(whole: string, name: string) => string} */
  const filled = (whole, name) => values[name]?.toLocaleString() ?? whole;
  return (translated[key] ?? ENGLISH[key]).replace(/\{(\w+)\}/g, filled);
}

/**
 * Fills in every fixed text of the page.
 * @param {string} language
 * @param {Record<string, string>} strings
 */
export function translate(language, strings) {
  translated = strings;
  document.documentElement.lang = language;
  document.dir = /^(ar|fa|he|ur)\b/.test(language) ? "rtl" : "ltr";
  for (const element of document.querySelectorAll("[data-text]")) {
    element.textContent = say(/** @type {Key} */ (element.getAttribute("data-text")));
  }
  for (const element of document.querySelectorAll("[data-label]")) {
    element.ariaLabel = say(/** @type {Key} */ (element.getAttribute("data-label")));
    if (element instanceof HTMLInputElement) element.placeholder = element.ariaLabel;
  }
}
