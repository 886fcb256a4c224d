// Shows one passage: where it is, a part of its text and, once it is opened, its surroundings.

import { call } from "./api.js";
import { make, report } from "./dom.js";
import { say } from "./strings.js";

/** @import { Hit, Place } from "./api.js" */
/** @typedef {[number, number][]} Spans In code points, in order and apart. */

const SNIPPET = 280;
const LEAD = 60;
/** A cited passage may be this many chunks. */
const REACH = 8;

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
 * The passage's own chunks and one on either side; none if the index no longer has it there.
 * @param {Hit[]} chunks
 * @param {(text: string) => Spans | null} spansIn
 * @returns {HTMLElement[]}
 */
function inContext(chunks, spansIn) {
  const spans = chunks.map(({ text }) => spansIn(text));
  const [first, last] = [spans.findIndex(Boolean), spans.findLastIndex(Boolean)];
  const shown = chunks.map(({ text }, at) => {
    const [characters, own] = [[...text], spans[at]];
    if (own) return make("p", { className: "text own", dir: "auto" }, ...marked(characters, own));
    // Only its near end, so that the passage itself stays in view.
    const end = characters.slice(-SNIPPET).join("");
    const part = at < first && end !== text ? `…${end.replace(/^\S{1,20}/, "")}` : text;
    return make("p", { className: "text around", dir: "auto" }, part);
  });
  return first < 0 ? [] : shown.slice(Math.max(0, first - 1), last + 2);
}

/**
 * @param {Place} place
 * @param {(Node | string)[]} short What is shown while it is closed.
 * @param {(text: string) => Spans | null} spansIn What to mark in a chunk; null if that is no part of the passage.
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

  const changed = make("p", { className: "text changed" }, say("changed"));

  button.addEventListener("click", async () => {
    if (button.ariaExpanded === "true") {
      button.ariaExpanded = "false";
      return body.replaceChildren(closed);
    }
    const { source, document, position } = place;
    try {
      /** @type {{chunks: Hit[]}} */
      const { chunks } = await call("v1/read", { source, document, position, before: 1, after: REACH });
      const shown = inContext(chunks, spansIn);
      button.ariaExpanded = String(shown.length > 0);
      body.replaceChildren(...(shown.length > 0 ? shown : [closed, changed]));
    } catch (error) {
      report(error);
    }
  });
  return make("li", { className: "passage" }, button, body);
}
