// Themes, languages and panels.

import { call } from "./api.js";
import { byId, make } from "./dom.js";
import { translate } from "./strings.js";

/** @import { Hit } from "./api.js" */
/**
 * @typedef {{id: string, name: string}} Named
 * @typedef {{themes: (Named & {dark: boolean})[], locales: (Named & {language: string, strings: Record<string, string>})[], panels: Named[]}} Addons
 */

/** @type {{query: string, hits: Hit[]}} */
let latest = { query: "", hits: [] };

/**
 * Sends a search to each open panel. Their origin is opaque, so it cannot be named.
 * @param {typeof latest} search
 */
export function tellPanels(search) {
  latest = search;
  for (const frame of document.querySelectorAll("iframe")) frame.contentWindow?.postMessage(search, "*");
}

/**
 * Fills a menu whose choice the browser keeps.
 * @param {string} id
 * @param {HTMLOptionElement[]} options
 * @param {string} usual
 * @param {(value: string) => void} apply
 */
function menu(id, options, usual, apply) {
  const select = byId(id, HTMLSelectElement);
  select.append(...options);
  select.value = options.find(({ value }) => value === localStorage.getItem(id))?.value ?? usual;
  apply(select.value);
  select.addEventListener("change", () => {
    localStorage.setItem(id, select.value);
    apply(select.value);
  });
}

/** @param {() => void} onLanguage */
export async function loadAddons(onLanguage) {
  /** @type {Addons} */
  const { themes, locales, panels } = await call("addons.json");
  /** @type {(addon: Named) => HTMLOptionElement} */
  const option = ({ id, name }) => new Option(name, `addon:${id}`);

  const bases = ["system", "light", "dark"].map((value) => {
    const base = new Option("", value);
    base.dataset.text = value;
    return base;
  });
  menu("theme", [...bases, ...themes.map(option)], "system", (value) => {
    const theme = themes.find(({ id }) => `addon:${id}` === value);
    document.documentElement.dataset.base = theme ? (theme.dark ? "dark" : "light") : value;
    byId("theme-style", HTMLLinkElement).disabled = !theme;
    if (theme) byId("theme-style", HTMLLinkElement).href = `themes/${encodeURIComponent(theme.id)}`;
  });

  const offered = [{ id: "", name: "English", language: "en", strings: {} }, ...locales];
  const wanted = navigator.languages.flatMap((tag) => [tag, tag.split("-")[0]]).map((tag) => tag.toLowerCase());
  const [usual] = wanted.flatMap((tag) => offered.findLast(({ language }) => language.toLowerCase() === tag) ?? []);
  menu("language", offered.map(option), `addon:${usual?.id ?? ""}`, (value) => {
    const { language, strings } = offered.find(({ id }) => `addon:${id}` === value) ?? offered[0];
    translate(language, strings);
    onLanguage();
  });
  byId("language", HTMLElement).parentElement?.toggleAttribute("hidden", locales.length === 0);

  for (const { id, name } of panels) {
    const details = make("details", {}, make("summary", {}, name));
    details.addEventListener("toggle", () => {
      details.querySelector("iframe")?.remove();
      const onload = () => tellPanels(latest);
      if (details.open)
        details.append(make("iframe", { title: name, src: `panels/${encodeURIComponent(id)}`, onload }));
    });
    byId("panels", HTMLElement).append(details);
  }
}
