/**
 * Returns an element of the frame, which always exists.
 * @param {string} id
 * @returns {HTMLElement}
 */
export function byId(id) {
  const element = document.getElementById(id);
  if (!element) throw new Error(`the page has no #${id}`);
  return element;
}

/**
 * Handles an event for every element that matches, including those that an update adds.
 * @template {Element} T
 * @param {string} type
 * @param {string} selector
 * @param {new () => T} kind
 * @param {(element: T, event: Event) => void} handle
 */
export function on(type, selector, kind, handle) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof kind) handle(element, event);
  });
}

/**
 * Sets an element's text only if it differs, so that a screen reader does not repeat it.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/**
 * Focuses the first control that the server marked for it.
 * @param {Element} container
 */
export function focusFirst(container) {
  const control = container.querySelector("[data-focus]");
  if (control instanceof HTMLElement) control.focus();
  // What is typed then replaces a suggestion, and is not joined to it.
  if (control instanceof HTMLInputElement) control.select();
}

/**
 * Makes an element's content the same as new content, and changes as little as it can. What is
 * typed, ticked, selected or focused stays, because its nodes do.
 * @param {Element} element
 * @param {ParentNode} content
 */
export function patch(element, content) {
  const focused = document.activeElement;
  const selectAgain = rememberSelection();
  patchChildren(element, content);
  // Moving an element takes its focus and its selected text away.
  selectAgain();
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    (focused.isConnected ? focused : byId("main")).focus({ preventScroll: true });
  }
}

/** Returns a function that selects the same text again, if that is still on the page. */
function rememberSelection() {
  const selection = getSelection();
  const { anchorNode, anchorOffset = 0, focusNode, focusOffset = 0 } = selection ?? {};
  if (!selection || selection.isCollapsed || !anchorNode || !focusNode) return () => {};
  return () => {
    const moved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
    if (moved && isPlace(anchorNode, anchorOffset) && isPlace(focusNode, focusOffset)) {
      selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
    }
  };
}

/**
 * An update can remove a node, or shorten it.
 * @param {Node} node
 * @param {number} offset
 */
const isPlace = (node, offset) => node.isConnected && offset <= (node instanceof Text ? node : node.childNodes).length;

/**
 * A node is matched by its id, or else with the next old node of its kind that has none.
 * @param {Node} node
 */
const keyOf = (node) => `${node.nodeName}#${node instanceof Element ? (node.getAttribute("id") ?? "") : ""}`;

/**
 * @param {Element} parent
 * @param {ParentNode} content
 */
function patchChildren(parent, content) {
  const unmatched = Map.groupBy(parent.childNodes, keyOf);
  const children = [...content.childNodes].map((wanted) => {
    const old = unmatched.get(keyOf(wanted))?.shift();
    if (old) patchNode(old, wanted);
    return old ?? wanted;
  });
  for (const node of [...unmatched.values()].flat()) node.remove();

  // Only elements keep their places. White space between them is moved instead.
  let next = parent.firstChild;
  for (const child of children) {
    while (child instanceof Element && next && !(next instanceof Element)) next = next.nextSibling;
    if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/**
 * @param {Node} old
 * @param {Node} wanted
 */
function patchNode(old, wanted) {
  if (!(old instanceof Element && wanted instanceof Element)) {
    if (old.nodeValue !== wanted.nodeValue) old.nodeValue = wanted.nodeValue;
    return;
  }
  // Whether a section is folded is up to the reader.
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  patchChildren(old, wanted);
}
