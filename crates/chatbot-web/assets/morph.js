// Makes a part of the page like a newer copy of it by changing only what differs, so that the focus, the
// scrolling and what is being typed stay. What is inside data-keep or data-load belongs to the script.

/** The user or the script decides these. */
const OWN_ATTRIBUTES = ["open", "inert", "style", "aria-pressed", "aria-busy", "data-changed"];
const OWN_CLASSES = ["correcting"];

/** @param {Element} old @param {Element} fresh @returns {void} */
export function morph(old, fresh) {
  copyAttributes(old, fresh);
  morphChildren(old, fresh);
}

/** @param {Element} old @param {Element} fresh @returns {void} */
export function morphChildren(old, fresh) {
  const wanted = Array.from(fresh.childNodes);
  const ids = new Set(wanted.map(idOf));
  const byId = new Map(Array.from(old.childNodes, (node) => [idOf(node), node]));
  for (const [id, node] of byId) if (id && !ids.has(id)) node.remove();

  /** @type {ChildNode | null} */
  let next = old.firstChild;
  for (const node of wanted) {
    const kept = idOf(node) ? byId.get(idOf(node)) : next;
    if (!kept || !isAlike(kept, node)) {
      old.insertBefore(node, next);
      continue;
    }
    if (idOf(node)) next = dropUnnamedBefore(kept, next);
    if (kept === next) next = next.nextSibling;
    else old.insertBefore(kept, next);

    if (!(kept instanceof Element && node instanceof Element)) {
      if (kept.nodeValue !== node.nodeValue) kept.nodeValue = node.nodeValue;
    } else if (!kept.matches("[data-keep], [data-load]")) {
      morph(kept, node);
    }
  }
  while (next) {
    const surplus = next;
    next = next.nextSibling;
    surplus.remove();
  }
}

/**
 * Moving an element would take its focus, so what has gone from before it is removed instead.
 * @param {ChildNode} kept
 * @param {ChildNode | null} next
 * @returns {ChildNode | null}
 */
function dropUnnamedBefore(kept, next) {
  while (next && next !== kept && !idOf(next)) {
    const gone = next;
    next = next.nextSibling;
    gone.remove();
  }
  return next;
}

/** @param {Node} node @returns {string} */
function idOf(node) {
  // A form's own `id` is its field of that name, if it has one.
  return (node instanceof Element && node.getAttribute("id")) || "";
}

/** @param {Node} old @param {Node} fresh @returns {boolean} */
function isAlike(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) return old.nodeName === fresh.nodeName;
  const keys = ["id", "data-keep", "data-load"];
  return old.nodeName === fresh.nodeName && keys.every((key) => old.getAttribute(key) === fresh.getAttribute(key));
}

/** @param {Element} old @param {Element} fresh @returns {void} */
function copyAttributes(old, fresh) {
  for (const name of OWN_CLASSES) if (old.classList.contains(name)) fresh.classList.add(name);
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name) && !OWN_ATTRIBUTES.includes(name)) old.removeAttribute(name);
  }
  for (const { name, value } of Array.from(fresh.attributes)) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
}
