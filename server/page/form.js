// What the search form says, which the address of the page mirrors.

import { byId } from "./dom.js";

export const form = byId("search", HTMLFormElement);

/** @returns {Record<string, string>} The fields that are filled in. */
function fields() {
  const all = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(all.filter(([, value]) => value));
}

/** @type {(text: string) => string} */
const quoted = (text) => `'${text.replaceAll("'", "''")}'`;

/** @returns {{query: string, filter: string, mode: string | undefined}} */
export function readForm() {
  const { q: query = "", ext = "", under, since, mode, filter } = fields();
  const types = ext
    .toLowerCase()
    .split(/[\s,;*.]+/)
    .filter(Boolean);
  const conditions = [
    filter && `(${filter})`,
    types.length && `ext in (${types.map(quoted).join(", ")})`,
    under && `path under ${quoted(under)}`,
    // From the reader's own midnight.
    since && `modified >= ${quoted(new Date(`${since}T00:00`).toJSON() ?? since)}`,
  ].filter(Boolean);
  return { query, filter: filter && conditions.length === 1 ? filter : conditions.join(" and "), mode };
}

/** After the `#`, so that no query reaches the log of a proxy. */
export function saveForm() {
  const filled = fields();
  history.replaceState(null, "", `#${new URLSearchParams(filled)}`);
  const count = Object.keys(filled).filter((name) => name !== "q").length;
  Object.assign(byId("filter-count", HTMLElement), { hidden: count === 0, textContent: count });
}

export function restoreForm() {
  const saved = new URLSearchParams(location.hash.slice(1));
  for (const field of form.elements) {
    if (field instanceof HTMLInputElement || field instanceof HTMLSelectElement)
      field.value = saved.get(field.name) ?? "";
  }
}
