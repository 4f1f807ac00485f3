// Previews an action in a dialog, and carries it out when it is confirmed.

import { byId, focusFirst, on, patch, setText } from "./dom.js";
import { askToSignIn, update } from "./page.js";
import { send, submit } from "./parts.js";
import { clearSelection, selected } from "./selection.js";

const toastMs = 10_000;
// Longer than a double click.
const readMs = 700;

const dialog = /** @type {HTMLDialogElement} */ (byId("dialog"));
const content = byId("dialog-content");

/** Counts the requests, so that a slow preview never replaces a later one. */
let latest = 0;
let confirming = false;
let forSelection = false;
/** Says that a sign-in closed the dialog. */
let interrupted = false;
let toastTimer = 0;

export function startActions() {
  on("click", "[data-action]", HTMLButtonElement, open);
  on("click", "#close", HTMLButtonElement, () => confirming || dialog.close());
  // Closing would not stop a change that has been sent, so it must not seem to.
  dialog.addEventListener("cancel", (event) => confirming && event.preventDefault());
  on("change", "[data-preview]", HTMLSelectElement, (select) => select.form && previewAgain(select.form));
  on("submit", "#action", HTMLFormElement, (form, event) => {
    event.preventDefault();
    // Enter can submit a form that has no button.
    if (form.querySelector("#confirm:enabled") && !confirming) confirm(form);
  });
  // The press that opened the dialog must not confirm it too.
  dialog.addEventListener("keydown", (event) => event.key === "Enter" && event.repeat && event.preventDefault());
  on("click", "#confirm", HTMLButtonElement, (_, event) => event instanceof UIEvent && event.detail > 1 && event.preventDefault());
  document.addEventListener("signed-out", () => {
    interrupted ||= dialog.open;
    dialog.close();
  });
  document.addEventListener("signed-in", async () => {
    const form = interrupted && dialog.querySelector("form");
    interrupted = false;
    if (!form) return;
    // Someone else may have signed in, who may not see what the old preview shows.
    const reply = await submit("GET", form);
    if (reply.failure !== undefined || reply.status !== 200) return toast("The change that you had begun was not made. Start it again.");
    patch(content, reply.content);
    dialog.showModal();
    waitToBeRead();
  });
}

/** @param {HTMLButtonElement} button */
async function open(button) {
  const { action, id, agent } = button.dataset;
  const ids = id ? [id] : [...selected];
  const request = ++latest;
  toast("Preparing a preview…");
  const reply = await send("GET", `actions/${action}`, new URLSearchParams(agent ? { agent } : ids.map((each) => ["id", each])));
  if (request !== latest) return;
  toast("");
  if (reply.failure !== undefined) return toast(`useby cannot be reached, and nothing was changed. ${reply.failure}`);
  if (reply.status === 401) return askToSignIn(reply.content);
  if (!reply.content.getElementById("action")) return toast(messageIn(reply.content));
  forSelection = !id && !agent;
  showProblem("");
  content.replaceChildren(reply.content);
  dialog.showModal();
  focusFirst(dialog);
  waitToBeRead();
}

/** Briefly disables a button that would cancel tasks, unless a reason has yet to be typed. */
function waitToBeRead() {
  const button = dialog.querySelector("form:valid #confirm.danger");
  if (!(button instanceof HTMLButtonElement)) return;
  button.disabled = true;
  setTimeout(() => button.removeAttribute("disabled"), readMs);
}

/** @param {HTMLFormElement} form */
async function previewAgain(form) {
  const request = ++latest;
  const reply = await submit("GET", form);
  if (request === latest) showReply(reply, "useby cannot be reached, so this preview is out of date.");
}

/** @param {HTMLFormElement} form */
async function confirm(form) {
  const [request, usedSelection] = [++latest, forSelection];
  confirming = true;
  dialog.ariaBusy = "true";
  const reply = await submit("POST", form);
  confirming = false;
  dialog.ariaBusy = null;
  const current = request === latest;
  if (reply.failure === undefined && reply.status === 200) {
    if (current) dialog.close();
    if (usedSelection) clearSelection();
    toast(messageIn(reply.content));
  } else if (current) {
    // A second Escape closes the dialog regardless, and a failure must not go unseen.
    if (!dialog.open) dialog.showModal();
    showReply(reply, "useby did not confirm this, so it may or may not have been done. It is safe to try again.");
  } else {
    toast("An earlier change was not confirmed. Check its task or agent.");
  }
  await update();
}

/**
 * @param {import("./parts.js").Reply} reply
 * @param {string} ifUnreachable
 */
function showReply(reply, ifUnreachable) {
  if (reply.failure !== undefined) return showProblem(`${ifUnreachable} ${reply.failure}`);
  if (reply.status === 401) {
    showProblem("Your sign-in had expired, so this is not done yet.");
    return askToSignIn(reply.content);
  }
  if (!reply.content.getElementById("action")) return showProblem(messageIn(reply.content));
  showProblem("");
  patch(content, reply.content);
  waitToBeRead();
  // After a refusal, the same key pressed again must not confirm what has not been read.
  if (reply.status === 409 || !dialog.contains(document.activeElement)) byId("close").focus();
  if (reply.status !== 200) dialog.scrollTo(0, 0);
}

/** @param {DocumentFragment} reply */
const messageIn = (reply) => reply.querySelector("p")?.textContent?.trim() ?? "";

/** @param {string} text */
const showProblem = (text) => setText(byId("dialog-offline"), text);

/** @param {string} text */
function toast(text) {
  clearTimeout(toastTimer);
  byId("toast").textContent = text;
  toastTimer = setTimeout(() => setText(byId("toast"), ""), toastMs);
}
