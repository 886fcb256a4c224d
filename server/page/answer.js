// Asks, and shows the answer as it comes.

import { ask } from "./api.js";
import { byId, make } from "./dom.js";
import { passage } from "./passage.js";
import { say } from "./strings.js";

/** @import { Answer, Citation } from "./api.js" */
/** @import { Spans } from "./passage.js" */

const section = byId("answer", HTMLElement);
const text = byId("answer-text", HTMLElement);
const stop = byId("stop", HTMLElement);
const doubts = byId("doubts", HTMLElement);
const sources = byId("citations", HTMLElement);
let asking = new AbortController();

stop.addEventListener("click", () => {
  asking.abort();
  byId("query", HTMLElement).focus();
});

export function clearAnswer() {
  asking.abort();
  section.hidden = true;
}

/**
 * @param {{question: string, filter: string, mode: string | undefined}} request
 */
export async function showAnswer(request) {
  asking.abort();
  const own = new AbortController();
  asking = own;
  for (const part of [text, doubts, sources]) part.replaceChildren();
  [section.hidden, stop.hidden, text.ariaBusy] = [false, false, "true"];
  try {
    finish(await ask(request, own.signal, (piece) => text.append(piece)));
  } catch (error) {
    if (asking !== own) return;
    const message = error instanceof Error && !(error instanceof DOMException) ? error.message : say("cutShort");
    doubts.append(make("li", {}, message));
  }
  [stop.hidden, text.ariaBusy] = [true, "false"];
}

/** @param {Answer} answer */
function finish(answer) {
  const cited = Map.groupBy(answer.citations, (citation) => citation.number);
  const shown = new Map([...cited].map(([number, same]) => [number, source(number, same, answer.kind === "model")]));
  sources.replaceChildren(...shown.values());

  const parts = answer.answer.split(/(\[\d+(?:\s*,\s*\d+)*\])/).flatMap((part, at) => {
    const numbers = at % 2 ? part.slice(1, -1).split(",").map(Number) : [];
    const isMarker = numbers.length > 0 && numbers.every((number) => shown.has(number));
    return /** @type {(Node | string)[]} */ (
      isMarker ? numbers.map((number) => marker(number, shown.get(number))) : [part]
    );
  });
  text.replaceChildren(...parts);

  const lines = [
    ...answer.claims.flatMap(({ verdict, text }) =>
      verdict === "unsupported" || verdict === "doubtful" ? [say(verdict, { text })] : [],
    ),
    ...answer.invented_quotes.map((text) => say("inventedQuote", { text })),
    ...(answer.invented_numbers.length ? [say("inventedSource")] : []),
    ...(answer.reason === "length" || answer.reason === "refused" ? [say("cutShort")] : []),
  ];
  doubts.replaceChildren(...lines.map((line) => make("li", {}, line)));
}

/**
 * @param {number} number
 * @param {Citation[]} same All that cite it.
 * @param {boolean} withQuotes Without a model, the answer is these quotes already.
 * @returns {HTMLElement}
 */
function source(number, same, withQuotes) {
  /** @type {(text: string) => Spans | null} */
  const quotesIn = (text) => {
    // A blank line in a quote may stand between two chunks.
    const found = same
      .flatMap(({ quote }) => quote.split("\n\n"))
      .flatMap((quote) => {
        const start = [...text.slice(0, text.indexOf(quote))].length;
        return /** @type {Spans} */ (text.includes(quote) ? [[start, start + [...quote].length]] : []);
      });
    found.sort((a, b) => a[0] - b[0]);
    const apart = found.filter(([start], at) => found.slice(0, at).every(([, end]) => end <= start));
    return apart.length > 0 ? apart : null;
  };
  const [first] = same;
  const place = { ...first, location: first.changed ? `${first.location} (${say("changed")})` : first.location };
  const quotes = withQuotes ? same.map(({ quote }) => `“${quote}” `) : [];
  return passage(place, quotes, quotesIn, make("span", { className: "cite" }, String(number)));
}

/**
 * @param {number} number
 * @param {HTMLElement | undefined} target
 * @returns {HTMLElement}
 */
function marker(number, target) {
  const onclick = () => {
    const place = target?.querySelector("button");
    if (place?.ariaExpanded === "false") place.click();
    place?.focus();
  };
  return make(
    "button",
    { type: "button", className: "cite", ariaLabel: say("source", { number }), onclick },
    String(number),
  );
}
