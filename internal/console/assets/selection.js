// Keeps the selected tasks. One stays selected if an update takes its row away, and the
// preview of an action lists them all.

import { byId, on, setText } from "./dom.js";

/** @type {Set<string>} */
export const selected = new Set();

/** @returns {HTMLInputElement[]} */
const boxes = () => [...byId("page").querySelectorAll("input")].filter((input) => input.hasAttribute("data-select"));

export function startSelection() {
  on("change", "[data-select]", HTMLInputElement, (box) => select([box], box.checked));
  on("change", "#select-all", HTMLInputElement, (all) => select(boxes(), all.checked));
  on("click", "#select-none", HTMLButtonElement, clearSelection);
}

/**
 * @param {HTMLInputElement[]} changed
 * @param {boolean} chosen
 */
function select(changed, chosen) {
  for (const box of changed) {
    if (chosen) selected.add(box.value);
    else selected.delete(box.value);
  }
  showSelection();
}

export function clearSelection() {
  selected.clear();
  // The button that had the focus is about to be hidden.
  if (byId("selection").contains(document.activeElement)) byId("main").focus({ preventScroll: true });
  showSelection();
}

export function showSelection() {
  const shown = boxes();
  for (const box of shown) box.checked = selected.has(box.value);
  const ticked = shown.filter((box) => box.checked).length;
  const all = document.getElementById("select-all");
  if (all instanceof HTMLInputElement) {
    all.checked = ticked === shown.length;
    all.indeterminate = ticked > 0 && ticked < shown.length;
  }
  const gone = selected.size - ticked;
  byId("selection").hidden = selected.size === 0;
  setText(byId("selected"), `${selected.size} selected${gone ? `, ${gone} no longer listed` : ""}`);
}
