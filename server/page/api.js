// Calls the server.

import { byId } from "./dom.js";
import { say } from "./strings.js";

/**
 * @typedef {{source: string, document?: string, position?: number, location: string, heading?: string[]}} Place
 * @typedef {Place & {text: string, highlights?: [number, number][]}} Hit
 * @typedef {Place & {number: number, quote: string, changed: boolean}} Citation
 * @typedef {{text: string, verdict: string}} Claim
 * @typedef {{answer: string, kind: string, citations: Citation[], claims: Claim[], invented_numbers: number[], invented_quotes: string[], reason: string}} Answer
 * @typedef {{sources: number, chunks: number, model: string | null, keys: string[] | null}} Status
 */

/** @param {string} token It lasts as long as the tab. */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/**
 * A GET, or with a body a POST. A refusal is thrown with the server's own words.
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>}
 */
async function send(path, body, signal) {
  const token = sessionStorage.getItem("token");
  const headers = { "content-type": "application/json", ...(token && { authorization: `Bearer ${token}` }) };
  const request = fetch(path, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers, signal });
  const response = await request.catch((error) => Promise.reject(signal?.aborted ? error : new Error(say("offline"))));
  if (response.status === 401) {
    byId("unlock", HTMLElement).hidden = false;
    throw token ? new Error(say("wrongToken")) : new DOMException("locked", "AbortError");
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => null);
  throw new Error(refusal?.error?.message ?? `${response.status} ${response.statusText}`);
}

/**
 * @template T
 * @param {string} path
 * @param {object} [body]
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function call(path, body, signal) {
  return (await send(path, body, signal)).json();
}

/**
 * @param {object} body
 * @param {AbortSignal} signal
 * @param {(text: string) => void} onText
 * @returns {Promise<Answer>}
 */
export async function ask(body, signal, onText) {
  const reader = (await send("v1/ask", body, signal)).body?.pipeThrough(new TextDecoderStream()).getReader();
  let [unread, event] = ["", ""];
  for (let piece = await reader?.read(); piece?.value !== undefined; piece = await reader?.read()) {
    const lines = (unread + piece.value).split("\n");
    unread = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("event:")) event = line.slice("event:".length).trim();
      if (!line.startsWith("data:")) continue;
      const data = JSON.parse(line.slice("data:".length));
      if (event === "answer") return data;
      if (event === "error") throw new Error(data.error.message);
      onText(data.text);
    }
  }
  throw new Error(say("cutShort"));
}
