// Keeps the page current, and shows the sign-in form in its place when that is needed.

import { byId, focusFirst, on, patch, setText } from "./dom.js";
import { isSignOut, root, send, submit } from "./parts.js";
import { clearSelection, showSelection } from "./selection.js";
import { setServerTime, timeZone } from "./times.js";

const retryMs = 5000;

let timer = 0;
let delayMs = retryMs;
/** Counts the requests, so that a slow reply never replaces a later one. */
let latest = 0;
/** @type {Date | undefined} */
let shownAt;

export function startPage() {
  // A hidden tab reads nothing, because each read costs money on AWS.
  document.addEventListener("visibilitychange", () => document.hidden || update());
  // Another tab has signed in or out, or has changed the time zone.
  addEventListener("storage", (event) => (isSignOut(event) ? forget() : document.hidden || update()));
  // The browser cannot restore the position after Back, because the content comes too late.
  on("click", "a", HTMLAnchorElement, () => history.replaceState({ top: scrollY }, ""));
  // A page that Back takes from the browser's cache has an old selection and old figures.
  addEventListener("pageshow", (event) => event.persisted && location.reload());
  on("click", "#refresh", HTMLButtonElement, update);
  on("submit", "main form[method=post]", HTMLFormElement, async (form, event) => {
    event.preventDefault();
    const reply = await submit("POST", form);
    if (reply.failure !== undefined) retryAfter(reply.failure);
    else if (reply.status === 401) askToSignIn(reply.content);
    else if (form.action.endsWith("/sign-out")) forget();
    else await update();
  });
  return update();
}

/** An update would only hide the page and the selection, and leave them for the next person. */
function forget() {
  clearSelection();
  location.reload();
}

export async function update() {
  clearTimeout(timer);
  const request = ++latest;
  const reply = await send("GET", location.pathname.slice(root.pathname.length), new URLSearchParams(location.search));
  if (request !== latest) return;
  if (reply.failure !== undefined) return retryAfter(reply.failure);
  showOffline("");
  if (reply.status !== 401) {
    show(reply.content);
    updateLater();
  } else if (!byId("gate").hasChildNodes()) {
    // A form that is already there stays as it is, in case a token is being typed.
    askToSignIn(reply.content);
  }
}

function updateLater() {
  clearTimeout(timer);
  timer = setTimeout(() => document.hidden || update(), delayMs);
}

/** @param {string} failure */
function retryAfter(failure) {
  showOffline(failure);
  updateLater();
}

/** @param {DocumentFragment} content */
function show(content) {
  const found = content.getElementById("found")?.getAttribute("href");
  if (found) return location.replace(found);

  const { title, now, refresh } = /** @type {HTMLElement} */ (content.firstElementChild).dataset;
  const first = !shownAt;
  [shownAt, delayMs, document.title] = [new Date(), Number(refresh ?? retryMs), `${title} · useby`];
  patch(byId("page"), content);
  if (now) setServerTime(now);
  showSelection();
  if (byId("gate").hasChildNodes()) {
    byId("gate").replaceChildren();
    byId("main").focus();
    document.dispatchEvent(new Event("signed-in"));
  }
  // The browser looked for the fragment before the content had come.
  if (first) document.getElementById(location.hash.slice(1))?.scrollIntoView();
  if (first && history.state) scrollTo(history.state);
}

/** @param {string} failure Empty if there is none. */
function showOffline(failure) {
  const age = shownAt ? ` This page is as it was at ${shownAt.toLocaleTimeString("en-GB", { timeZone: timeZone() })}.` : "";
  setText(byId("offline"), failure && `useby cannot be reached, so the console will keep trying.${age} ${failure}`);
}

/**
 * The page is only hidden meanwhile, so that nothing typed in it is lost.
 * @param {DocumentFragment} form
 */
export function askToSignIn(form) {
  document.dispatchEvent(new Event("signed-out"));
  document.title = "Sign in · useby";
  showOffline("");
  byId("gate").replaceChildren(form);
  focusFirst(byId("gate"));
}
