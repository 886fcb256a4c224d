// Searches as the user types, and ties the parts of the page together.

import { loadAddons, tellPanels } from "./addons.js";
import { clearAnswer, showAnswer } from "./answer.js";
import { call, setToken } from "./api.js";
import { byId, report } from "./dom.js";
import { form, readForm, restoreForm, saveForm } from "./form.js";
import { passage, snippet } from "./passage.js";
import { say, translate } from "./strings.js";

/** @import { Hit, Status } from "./api.js" */

const PAGE = 10;
const PAUSE_MS = 80;
const STATUS_MS = 5000;

const box = byId("query", HTMLInputElement);
const list = byId("hits", HTMLElement);
const more = byId("more", HTMLElement);
const count = byId("count", HTMLElement);
const unlock = byId("unlock", HTMLElement);
let searching = new AbortController();
let pause = 0;
/** @type {Hit[]} */
let shown = [];

/** @param {number} limit How many hits to show. All are asked for again, since the index may have changed. */
async function search(limit = PAGE) {
  searching.abort();
  searching = new AbortController();
  saveForm();
  const [request, started] = [readForm(), performance.now()];
  byId("hint", HTMLElement).hidden = request.query !== "";
  /** @type {{hits: Hit[], completed?: string} | undefined} */
  let found;
  try {
    const body = { ...request, k: limit + 1, highlight: true, complete: !box.value.endsWith(" ") };
    if (request.query) found = await call("v1/search", body, searching.signal);
    report(null);
  } catch (error) {
    report(error);
    // Hits of an earlier query must not stand under one that failed.
    if (error instanceof DOMException) return;
  }
  const earlier = shown.length;
  shown = found?.hits.slice(0, limit) ?? [];
  list.replaceChildren(...shown.map(card));
  if (limit > PAGE) list.children[earlier]?.querySelector("button")?.focus();
  more.hidden = (found?.hits.length ?? 0) <= limit;
  const key = shown.length > 1 ? "hits" : shown.length ? "hit" : "nothing";
  const figures = say(key, { count: shown.length, ms: Math.round(performance.now() - started) });
  count.textContent = found
    ? [figures, found.completed && say("completed", { query: found.completed })].filter(Boolean).join(" · ")
    : "";
  tellPanels({ query: found?.completed ?? request.query, hits: shown });
}

/** @type {(hit: Hit) => HTMLElement} */
function card(hit) {
  const item = passage(hit, snippet(hit), (text) => (text === hit.text ? (hit.highlights ?? []) : null));
  item.classList.add("card");
  return item;
}

async function showStatus() {
  const line = byId("status", HTMLElement);
  try {
    /** @type {Status} */
    const { sources, chunks, model, keys } = await call("v1/status");
    const name = model === "none" ? say("keywordOnly") : (model?.split("/").pop() ?? "");
    line.textContent = chunks ? say("status", { sources, chunks, model: name }) : say("empty");
    byId("keys", HTMLElement).textContent = keys?.length ? say("keys", { keys: keys.slice(0, 30).join(", ") }) : "";
    unlock.hidden = true;
  } catch (error) {
    line.textContent = error instanceof Error && !(error instanceof DOMException) ? error.message : "";
  }
}

/** @param {KeyboardEvent} event */
function navigate(event) {
  const active = document.activeElement;
  const stops = /** @type {HTMLElement[]} */ ([
    box,
    ...document.querySelectorAll("#answer:not([hidden]) .place, #hits .place"),
  ]);
  const at = active instanceof HTMLElement ? stops.indexOf(active) : -1;
  const isTyping = active?.matches("input, select");
  const targets = /** @type {Record<string, HTMLElement | false | undefined>} */ ({
    "/": !isTyping && box,
    Escape: active !== box && box,
    ArrowDown: at >= 0 && stops[at + 1],
    ArrowUp: at > 0 && stops[at - 1],
  });
  const target = targets[event.key];
  if (!target || event.isComposing || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  target.focus();
}

function start() {
  restoreForm();
  clearAnswer();
  search();
}

form.addEventListener("input", () => {
  clearAnswer();
  clearTimeout(pause);
  pause = setTimeout(() => search(), PAUSE_MS);
});
form.addEventListener("submit", (event) => {
  event.preventDefault();
  const { query: question, ...narrowed } = readForm();
  if (question) showAnswer({ question, ...narrowed });
});
unlock.addEventListener("submit", async (event) => {
  event.preventDefault();
  setToken(byId("token", HTMLInputElement).value.trim());
  await showStatus();
  if (unlock.hidden) box.focus();
  search();
});
more.addEventListener("click", () => search(shown.length + PAGE));
document.addEventListener("keydown", navigate);
window.addEventListener("hashchange", start);
setInterval(() => document.hidden || !unlock.hidden || showStatus(), STATUS_MS);

translate("en", {});
box.focus();
start();
loadAddons(showStatus).catch(report);
