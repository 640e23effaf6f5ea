// All that the page shows is built here, from elements and text nodes. No string is ever parsed as markup.

export const byId = (id) => document.getElementById(id);

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

function fill(element, { style = {}, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== null) element.setAttribute(name, value);
  }
  // The Content-Security-Policy forbids the attribute, but not this.
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  element.append(...present(children));
  return element;
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function copyAttributes(from, to) {
  for (const name of to.getAttributeNames()) {
    if (!from.hasAttribute(name)) to.removeAttribute(name);
  }
  for (const { name, value } of from.attributes) {
    if (to.getAttribute(name) === value) continue;
    if (name === "style") to.style.cssText = value;
    else to.setAttribute(name, value);
  }
}

const keyOf = (node) => node.dataset?.key;

// Gives `parent` these children, but keeps the nodes that it can, and so the focus, the selection and open tooltips.
// A child with a data-key is only ever matched with its namesake.
export function update(parent, ...children) {
  const wanted = present(children).map((child) => (child instanceof Node ? child : new Text(child)));
  const keys = new Set(wanted.map(keyOf));
  for (const old of [...parent.children]) {
    if (keyOf(old) !== undefined && !keys.has(keyOf(old))) old.remove();
  }
  let old = parent.firstChild;
  for (const child of wanted) {
    if (old?.nodeName !== child.nodeName || keyOf(old) !== keyOf(child)) {
      parent.insertBefore(child, old);
      continue;
    }
    if (old instanceof Text) {
      if (old.data !== child.data) old.data = child.data;
    } else if (!old.isEqualNode(child)) {
      copyAttributes(child, old);
      update(old, [...child.childNodes]);
    }
    old = old.nextSibling;
  }
  while (old) {
    const next = old.nextSibling;
    old.remove();
    old = next;
  }
}

// A column is { title, cell(item), class }.
export function table(columns, items, key) {
  const row = (item) =>
    html("tr", { "data-key": key(item) }, columns.map((column) => html("td", { class: column.class }, column.cell(item))));
  const titles = columns.map((column) => html("th", { scope: "col", class: column.class }, column.title));
  return html("table", {}, html("thead", {}, html("tr", {}, titles)), html("tbody", {}, items.map(row)));
}

export const nothing = (text) => html("p", { class: "nothing" }, text);

export const badge = (state) => html("span", { class: "badge", "data-state": state }, state);
