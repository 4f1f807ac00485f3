// Starts the console. The server writes all of its HTML; these scripts fetch it and keep it current.

import { startActions } from "./dialog.js";
import { byId, on } from "./dom.js";
import { startPage, update } from "./page.js";
import { send } from "./parts.js";
import { startSelection } from "./selection.js";
import { startTimes } from "./times.js";

/** Signs in with the key that `useby console` puts in the address, and takes it out of the history. */
async function useLaunchKey() {
  const secret = new URLSearchParams(location.hash.slice(1)).get("key");
  if (secret) {
    history.replaceState(null, "", location.pathname + location.search);
    await send("POST", "sign-in", new URLSearchParams({ secret }));
  }
}

// A form of filters leaves its empty fields out of the address.
on("submit", "form:not([method=post])", HTMLFormElement, (form, event) => {
  event.preventDefault();
  const query = new URLSearchParams();
  for (const [name, value] of new FormData(form)) {
    if (value) query.append(name, String(value));
  }
  const address = new URL(form.action);
  address.search = String(query);
  location.assign(address);
});

document.addEventListener("keydown", (event) => {
  if (event.key === "/" && event.target instanceof Element && !event.target.closest("input:not([type=checkbox]), select, dialog")) {
    event.preventDefault();
    byId("search").focus();
  }
});

// Pasting a new address over the overview's changes only its fragment, which loads no page.
addEventListener("hashchange", () => useLaunchKey().then(update));

byId("search").setAttribute("value", new URLSearchParams(location.search).get("q") ?? "");
startTimes(update);
startSelection();
startActions();
await useLaunchKey();
startPage();
