// Shows one passage: where it is, a part of its text and, once it is opened, its surroundings.

import { call } from "./api.js";
import { make, report } from "./dom.js";

/** @import { Hit, Place } from "./api.js" */
/** @typedef {[number, number][]} Spans In code points, in order and apart. */

const SNIPPET = 280;
const LEAD = 60;

/**
 * @param {string[]} characters
 * @param {Spans} spans
 * @param {number} start
 * @param {number} end
 * @returns {(Node | string)[]}
 */
function marked(characters, spans, start = 0, end = characters.length) {
  const parts = [];
  let at = start;
  for (const [from, to] of spans.filter(([from, to]) => from >= start && to <= end)) {
    parts.push(characters.slice(at, from).join(""), make("mark", {}, characters.slice(from, to).join("")));
    at = to;
  }
  return [...parts, characters.slice(at, end).join("")];
}

/**
 * The stretch of a hit that has the most different matches.
 * @param {Hit} hit
 * @returns {(Node | string)[]}
 */
export function snippet({ text, heading = [], highlights = [] }) {
  const characters = [...text];
  // The heading is shown already.
  const [title = "", words] = text.match(/^#* *(.*)\n[-=~*^\s]*(?=\S)/) ?? [];
  const first = words?.trim() === heading.at(-1) ? [...title].length : 0;
  /** @type {(start: number) => number} */
  const worth = (start) => {
    const inside = highlights.filter(([from, to]) => from >= start && to <= start + SNIPPET - LEAD / 2);
    return new Set(inside.map(([from, to]) => characters.slice(from, to).join("").toLowerCase())).size;
  };
  const starts = highlights.map(([from]) => Math.max(first, Math.min(from - LEAD, characters.length - SNIPPET)));
  /** @type {(at: number) => number} */
  const atSpace = (at) => at + 1 + characters.slice(at, at + 20).findIndex((character) => /\s/.test(character));
  const best = starts.reduce((best, start) => (worth(start) > worth(best) ? start : best), first);
  const [start, end] = [best > first ? atSpace(best) : first, atSpace(best + SNIPPET)];
  const isCut = end < characters.length;
  return [start > first ? "… " : "", ...marked(characters, highlights, start, end), isCut ? "…" : ""];
}

/**
 * @param {Place} place
 * @param {(Node | string)[]} short What is shown while it is closed.
 * @param {(text: string) => Spans} spansIn What to mark in a chunk of its surroundings.
 * @param {...Node} before What stands before its location.
 * @returns {HTMLLIElement}
 */
export function passage(place, short, spansIn, ...before) {
  const location = make("bdi", { className: "location" }, place.location);
  const heading = make("bdi", { className: "heading" }, (place.heading ?? []).join(" › "));
  const names = make("span", { className: "names" }, location, " ", heading);
  const button = make("button", { type: "button", className: "place", ariaExpanded: "false" }, ...before, names);
  const closed = make("p", { className: "text", dir: "auto" }, ...short);
  const body = make("div", {}, closed);

  /** @type {(chunk: Hit) => boolean} */
  const isPlace = (chunk) => chunk.position === place.position && chunk.document === place.document;
  /** @type {(chunk: Hit, at: number, all: Hit[]) => HTMLElement} */
  const shown = (chunk, at, all) => {
    const [characters, spans] = [[...chunk.text], spansIn(chunk.text)];
    if (spans.length > 0 || isPlace(chunk))
      return make("p", { className: "text own", dir: "auto" }, ...marked(characters, spans));
    // Only its near end, so that the passage itself stays in view.
    const isLong = at < all.findIndex(isPlace) && characters.length > SNIPPET;
    const text = isLong
      ? `…${characters
          .slice(-SNIPPET)
          .join("")
          .replace(/^\S{1,20}/, "")}`
      : chunk.text;
    return make("p", { className: "text around", dir: "auto" }, text);
  };
  button.addEventListener("click", async () => {
    if (button.ariaExpanded === "true") {
      button.ariaExpanded = "false";
      return body.replaceChildren(closed);
    }
    const { source, document, position } = place;
    try {
      /** @type {{chunks: Hit[]}} */
      const { chunks } = await call("v1/read", { source, document, position, before: 1, after: before.length ? 3 : 1 });
      button.ariaExpanded = "true";
      body.replaceChildren(...chunks.map(shown));
    } catch (error) {
      report(error);
    }
  });
  return make("li", { className: "passage" }, button, body);
}
