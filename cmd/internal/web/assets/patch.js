// patchNode updates node in place to match fresh. Unchanged nodes are not touched, which preserves focus, selection,
// expanded <details> elements and the scroll position.
export function patchNode(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node.nodeType !== Node.ELEMENT_NODE) {
    node.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...node.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === node.getAttribute(name)) continue;
    if (value === null) node.removeAttribute(name);
    else node.setAttribute(name, value);
  }
  // Children are matched by id, or else by their order among those of their kind.
  const key = (child) => child.nodeName + "#" + (child.getAttribute?.("id") ?? "");
  const existingByKey = Map.groupBy(node.childNodes, key);
  const pairs = [...fresh.childNodes].map((child) => [existingByKey.get(key(child))?.shift(), child]);
  for (const removed of [...existingByKey.values()].flat()) removed.remove();
  let next = node.firstChild;
  for (const [old, child] of pairs) {
    if (old) patchNode(old, child);
    if (old && (old === next || old.contains(document.activeElement))) {
      // Moving a node would drop its focus, so its preceding siblings are removed and reinserted by
      // later iterations.
      for (; next !== old; next.previousSibling.remove()) next = next.nextSibling;
      next = old.nextSibling;
    } else {
      node.insertBefore(old ?? child, next);
    }
  }
}
