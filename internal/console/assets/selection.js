// Keeps the tasks that are selected in this tab. One stays selected when its row is gone, or on
// another page of the list, and the preview of an action lists them all.

import { byId, on, setText } from "./dom.js";

const selectionItem = `useby selection ${import.meta.url}`;

/** @type {Set<string>} */
export const selected = new Set(JSON.parse(sessionStorage.getItem(selectionItem) ?? "[]"));

/** @returns {HTMLInputElement[]} */
const boxes = () => [...byId("page").querySelectorAll("input")].filter((input) => input.hasAttribute("data-select"));

export function startSelection() {
  on("change", "[data-select]", HTMLInputElement, (box) => select([box], box.checked));
  on("change", "#select-all", HTMLInputElement, (all) => select(boxes(), all.checked));
  on("click", "#select-none", HTMLButtonElement, clearSelection);
  // The buttons are after the whole list, which is a long way by Tab.
  on("keydown", "[data-select], #select-all", HTMLInputElement, (_, event) => {
    if (!(event instanceof KeyboardEvent) || event.key !== "Enter") return;
    event.preventDefault();
    byId("selection").querySelector("button")?.focus();
  });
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
  sessionStorage.setItem(selectionItem, JSON.stringify([...selected]));
  byId("selection").hidden = selected.size === 0 || !document.getElementById("filters");
  setText(byId("selected"), `${selected.size} selected${gone ? `, ${gone} not on this page` : ""}`);
}
