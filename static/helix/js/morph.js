// Makes an element look like a new version of itself, changing only what differs, so that
// drafts, focus, scroll positions and open panels survive.

export function morph(old, fresh) {
  if (old.nodeName !== fresh.nodeName || old.id !== fresh.id) return old.replaceWith(fresh);
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (fresh.matches("[data-unchanged]")) return;
  if (fresh.dataset.shows && fresh.dataset.shows === old.dataset.shows) return; // it may have fetched more
  // The reader opens panels, and forms.js marks a form that is being sent.
  const setInBrowser = (name) => (name === "open" && old.className === fresh.className) || ["aria-busy", "data-sent"].includes(name);
  for (const { name } of [...old.attributes]) {
    if (!fresh.hasAttribute(name) && !setInBrowser(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) !== value && !setInBrowser(name)) old.setAttribute(name, value);
  }
  if (!old.matches("[data-live]")) morphChildren(old, fresh);
}

function morphChildren(old, fresh) {
  const wanted = [...fresh.childNodes].filter(isMorphed);
  const keys = new Set(wanted.map((node) => node.id));
  const keyed = new Map();
  const others = [];
  for (const node of [...old.childNodes].filter(isMorphed)) {
    if (!node.id) others.push(node);
    else if (keys.has(node.id)) keyed.set(node.id, node);
    else node.remove();
  }
  let previous = null;
  for (const node of wanted) {
    const match = node.id ? keyed.get(node.id) : take(others, node);
    const placed = match ?? node;
    // Moving a node takes its focus away, so one that is already in order is left alone.
    const inOrder = match && (!previous || previous.compareDocumentPosition(match) & Node.DOCUMENT_POSITION_FOLLOWING);
    if (!inOrder) previous ? previous.after(placed) : old.prepend(placed);
    if (match) morph(match, node);
    previous = placed;
  }
  others.forEach((node) => node.remove());
}

// The first of the old nodes that is of the same kind.
function take(nodes, like) {
  const index = nodes.findIndex((node) => node.nodeName === like.nodeName);
  return index < 0 ? null : nodes.splice(index, 1)[0];
}

// A form keeps its tokens, so that sending it again counts as a repeat. A kept draft and
// the list of picked files stay too.
function isMorphed(node) {
  return !node.matches?.("[name=csrfmiddlewaretoken], [name=submission], .draft, [data-picked]");
}
