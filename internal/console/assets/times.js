// Chooses the time zone, and moves countdowns on between updates.

import { byId, setText } from "./dom.js";

const utcItem = "useby utc";
/** @type {[string, number][]} */
const units = [["d", 86_400], ["h", 3600], ["m", 60], ["s", 1]];

/** How far useby's clock is ahead of this device's. */
let skewMs = 0;

const inUTC = () => localStorage.getItem(utcItem) === "true";

export const timeZone = () => (inUTC() ? "UTC" : Intl.DateTimeFormat().resolvedOptions().timeZone || "UTC");

/** @param {() => void} zoneChanged */
export function startTimes(zoneChanged) {
  byId("utc").addEventListener("click", () => {
    localStorage.setItem(utcItem, String(!inUTC()));
    tick();
    zoneChanged();
  });
  tick();
  setInterval(tick, 1000);
}

/** @param {string} now */
export function setServerTime(now) {
  skewMs = Date.parse(now) - Date.now();
  tick();
}

function tick() {
  byId("utc").ariaPressed = String(inUTC());
  for (const time of document.querySelectorAll("[data-countdown]")) {
    setText(time, countdown(Date.parse(time.getAttribute("datetime") ?? "") - Date.now() - skewMs));
  }
}

/**
 * Gives the two largest units. It rounds down, so that it never shows more time than is left.
 * @param {number} leftMs
 */
function countdown(leftMs) {
  const seconds = Math.floor(Math.abs(leftMs) / 1000);
  const largest = units.findIndex(([, size]) => seconds >= size);
  if (largest < 0) return "now";
  let rest = seconds;
  const span = units.slice(largest, largest + 2).flatMap(([name, size]) => {
    const count = Math.floor(rest / size);
    rest %= size;
    return count ? [count + name] : [];
  }).join(" ");
  return leftMs > 0 ? `in ${span}` : `due ${span} ago`;
}
