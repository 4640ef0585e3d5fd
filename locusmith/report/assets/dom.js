// DOM builders. A string child always becomes a text node, so user text is never parsed as markup.

const SVG_NAMESPACE = "http://www.w3.org/2000/svg";

export const createElement = (tag, attributes, ...children) =>
  populateElement(document.createElement(tag), attributes, children);

export const createSvgElement = (tag, attributes, ...children) =>
  populateElement(document.createElementNS(SVG_NAMESPACE, tag), attributes, children);

/** Replaces the children of `node`. Arrays are flattened; null and false are skipped. */
export function setChildren(node, ...children) {
  node.replaceChildren();
  for (const child of children.flat(Infinity)) if (isPresent(child)) node.append(child);
  return node;
}

export const renderSection = (title, ...children) =>
  createElement("section", {}, createElement("h2", {}, title), children);

export const renderNote = (...children) => createElement("p", { class: "note" }, children);

export const joinNodes = (items, separator) =>
  items.filter(Boolean).map((item, index) => [index > 0 && separator, item]);

const overflowObserver = new ResizeObserver((entries) => {
  for (const { target } of entries) {
    const box = target.closest(".scroll-box");
    box.previousElementSibling.hidden = box.scrollWidth <= box.clientWidth + 1;
    if (!target.isConnected) overflowObserver.unobserve(target);
  }
});

/** Lets `content` scroll horizontally, with a hint while it is wider than the page. */
export function renderScrollBox(content) {
  const box = createElement("div", { class: "scroll-box" }, content);
  for (const element of [box, content]) overflowObserver.observe(element);
  return [
    createElement("p", { class: "scroll-hint", hidden: "" }, "Scroll sideways for more →"),
    box,
  ];
}

export function downloadBlob(blob, name) {
  createElement("a", {
    href: URL.createObjectURL(blob),
    download: name.replace(/[^\p{L}\p{N}_.]+/gu, "-"),
  }).click();
}

/** A row of summary statistics. `items` are [label, value, detail] triples. */
export const renderCards = (items) =>
  createElement(
    "div",
    { class: "cards" },
    items
      .filter(Boolean)
      .map(([label, value, detail]) =>
        createElement(
          "div",
          {},
          createElement("small", {}, label),
          createElement("strong", {}, value),
          createElement("span", {}, detail),
        ),
      ),
  );

function populateElement(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name.replace(/^on/, ""), value);
    else if (isPresent(value)) node.setAttribute(name, value);
  }
  return setChildren(node, children);
}

const isPresent = (value) => value != null && value !== false;
