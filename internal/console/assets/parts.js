// Fetches parts of pages from the console's server.

import { timeZone } from "./times.js";

/** The console's address, which is under a prefix behind some proxies. */
export const root = new URL("../", import.meta.url);

const ownPath = "/console/";
const sessionItem = `useby session ${root.pathname}`;
// Just over the server's own limit, so that its explanation comes first.
const timeoutMs = 25_000;

/** @type {{createPolicy(name: string, rules: Parser): Parser} | undefined} */
const trustedTypes = Reflect.get(globalThis, "trustedTypes");
/** @typedef {{createHTML(html: string): string}} Parser */
/** @type {Parser} */
const asSent = { createHTML: (html) => html };
const parser = trustedTypes?.createPolicy("parts", asSent) ?? asSent;

/**
 * A reply has content, or else the reason why useby could not be reached.
 * @typedef {{status: number, content: DocumentFragment, failure?: undefined} | {failure: string}} Reply
 */

/**
 * @param {"GET" | "POST"} method
 * @param {string} path A path under parts/.
 * @param {URLSearchParams} form
 * @returns {Promise<Reply>}
 */
export async function send(method, path, form) {
  const address = new URL(`parts/${path}`, root);
  if (method === "GET") address.search = String(form);
  const headers = new Headers({ "Useby-Time-Zone": timeZone() });
  const session = localStorage.getItem(sessionItem);
  if (session) headers.set("Useby-Session", session);
  try {
    const body = method === "POST" ? form : null;
    const response = await fetch(address, { method, headers, body, redirect: "error", signal: AbortSignal.timeout(timeoutMs) });
    const text = await response.text();
    if (!response.headers.has("Useby-Part")) {
      // A proxy's page of HTML is not ours to show.
      const plain = response.headers.get("Content-Type")?.startsWith("text/plain");
      return { failure: plain ? text.trim() : `The server answered ${response.status}.` };
    }
    const newSession = response.headers.get("Useby-Session");
    if (newSession !== null) localStorage.setItem(sessionItem, newSession);
    return { status: response.status, content: parse(text) };
  } catch {
    return { failure: "The console's server does not answer." };
  }
}

/**
 * Sends a form to its action.
 * @param {"GET" | "POST"} method
 * @param {HTMLFormElement} form
 */
export function submit(method, form) {
  const fields = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
  return send(method, (form.getAttribute("action") ?? "").slice(`${root.pathname}parts/`.length), fields);
}

/** @param {StorageEvent} event */
export const isSignOut = (event) => event.key === sessionItem && !event.newValue;

/** @param {string} html */
function parse(html) {
  const template = document.createElement("template");
  template.innerHTML = parser.createHTML(html);
  for (const name of ["href", "action"]) {
    for (const element of template.content.querySelectorAll(`[${name}^="${ownPath}"]`)) {
      element.setAttribute(name, root.pathname + element.getAttribute(name)?.slice(ownPath.length));
    }
  }
  return template.content;
}
