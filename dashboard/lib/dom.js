export function element(id) {
  return document.getElementById(id);
}

/** Makes an element. Strings among the children become text, so nothing that a user or a site wrote is ever markup. */
export function tag(name, attributes = {}, ...children) {
  const made = document.createElement(name);
  for (const [attribute, value] of Object.entries(attributes)) {
    if (isPresent(value)) made.setAttribute(attribute, value === true ? "" : value);
  }
  for (const child of children.flat(Number.POSITIVE_INFINITY).filter(isPresent)) made.append(child);
  return made;
}

function isPresent(value) {
  return value !== undefined && value !== false && value !== "";
}

/**
 * Makes `container` hold `children` by changing only what differs, so that focus, selected text and a screen reader's
 * place outlast an update. Elements are paired by `data-key`, or else by order. Listeners belong on the container.
 */
export function render(container, ...children) {
  const hadFocus = container.contains(document.activeElement);
  patchChildren(container, tag("div", {}, children));
  if (hadFocus && !container.contains(document.activeElement)) {
    container.closest("[tabindex]").focus({ preventScroll: true });
  }
}

function patchChildren(parent, model) {
  const present = keyedChildren(parent);
  const wanted = keyedChildren(model);
  // These go first, so that no node that stays has to be moved past them, which would blur it.
  for (const [key, node] of present) if (!wanted.has(key)) node.remove();
  let cursor = parent.firstChild;
  for (const [key, wantedNode] of wanted) {
    const node = present.get(key);
    if (node) patch(node, wantedNode);
    if (node === cursor) cursor = cursor.nextSibling;
    else parent.insertBefore(node ?? wantedNode, cursor);
  }
}

function keyedChildren(parent) {
  const seen = new Map();
  const keyOf = (node) => {
    const kind = `${node.nodeName} ${node.dataset?.key ?? ""}`;
    seen.set(kind, (seen.get(kind) ?? 0) + 1);
    return `${kind} ${seen.get(kind)}`;
  };
  return new Map([...parent.childNodes].map((node) => [keyOf(node), node]));
}

function patch(node, model) {
  if (node.isEqualNode(model)) return;
  if (node instanceof Text) {
    node.data = model.data;
    return;
  }
  // Whether a <details> is open is for the user to say.
  for (const name of node.getAttributeNames()) {
    if (name !== "open" && !model.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of model.attributes) node.setAttribute(name, value);
  patchChildren(node, model);
}

/** Hears clicks on those elements in `container`, now or later, that have `data-NAME`, and gives that value. */
export function onClick(container, name, listener) {
  container.addEventListener("click", ({ target }) => {
    const source = target.closest(`[data-${name}]`);
    if (source) listener(source.getAttribute(`data-${name}`));
  });
}

export function onSubmit(form, listener) {
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    listener();
  });
}
