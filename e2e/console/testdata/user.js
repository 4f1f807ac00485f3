// What a person sees of a page. page_test.go adds this to every document.
// biome-ignore-all lint/performance/useDomNodeTextContent: the tests read only what is rendered.

globalThis.user = {
  tidy: (text) => text.replace(/\s+/g, " ").trim(),

  /** Returns the visible elements that match. */
  all: (selector) => [...document.querySelectorAll(selector)].filter((element) => element.checkVisibility()),

  texts: (selector) => user.all(selector).map((element) => user.tidy(element.innerText)),

  /** A field is named by its label's own words, without the choices of a menu inside it. */
  nameOf(control) {
    const label = [...(control.labels?.[0]?.childNodes ?? [])].filter((node) => node instanceof Text);
    const name = control.ariaLabel ?? (label.length ? label.map((node) => node.data).join("") : control.innerText);
    return user.tidy(name).replace(/…$| \(optional\)$/, "");
  },

  /** Returns the first control of this name. An open dialog covers the rest of the page. */
  control(name, within) {
    const scope = document.querySelector("dialog[open]") ? "dialog" : within;
    const found = user.all(`:is(${scope}) :is(a, button, input, select, summary)`).find((control) => user.nameOf(control) === name);
    if (!found) throw new Error(`there is no control named ${name}`);
    return found;
  },

  /** Scrolls to an element, and returns a point at which a click would reach it. */
  aim(element) {
    if (element.disabled) throw new Error(`${element.outerHTML} is disabled`);
    element.scrollIntoView({ block: "center", inline: "center" });
    const box = element.getClientRects()[0];
    const point = { x: box.left + box.width / 2, y: box.top + box.height / 2 };
    if (!element.contains(document.elementFromPoint(point.x, point.y))) throw new Error(`something covers ${element.outerHTML}`);
    return point;
  },
};
