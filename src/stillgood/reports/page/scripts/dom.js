// The one way in which data gets into the page: as text nodes and attribute values.

const present = (children) => children.flat(Infinity).filter(Boolean);

function fill(element, classes, attributes, children) {
  if (classes.length) element.setAttribute("class", classes.join(" "));
  for (const [name, value] of Object.entries(attributes ?? {})) {
    if (typeof value === "function") element.addEventListener(name, value);
    else if (name === "style") for (const pair of Object.entries(value)) element.style.setProperty(...pair);
    else if (value != null) element.setAttribute(name, value);
  }
  for (const child of present(children)) element.append(child);
  return element;
}

/** `h("p.note", {title}, ...children)`. A function among the attributes listens for that event. */
function h(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElement(tag), classes, attributes, children);
}

function svg(selector, attributes, ...children) {
  const [tag, ...classes] = selector.split(".");
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), classes, attributes, children);
}

function replace(element, ...children) {
  element.replaceChildren(...present(children));
}

const number = new Intl.NumberFormat("en").format;
const dotted = (parts) => parts.filter(Boolean).join(" · ");
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const counted = (count, word) => `${number(count)} ${word}${count === 1 ? "" : "s"}`;
const muted = (text) => h("span.muted", null, text);
const small = (...content) => h("p.small", null, content);
const field = (label, ...content) => h("div.field", null, h("h4", null, label), content);
const folded = (label, ...content) => h("details.fold", null, h("summary", null, label), content);

function section(id, title, ...children) {
  const content = present(children);
  return content.length > 0 && h("section", { id }, h("h2", null, title), content);
}

/** A region that scrolls, and so must be within the keyboard's reach. */
const scroller = (label, child) =>
  h("div.scroller", { tabindex: 0, role: "region", "aria-label": label }, child);

function table(kind, headings, rows) {
  const head = h(
    "tr",
    null,
    headings.map((heading) => h("th", { scope: "col" }, heading)),
  );
  return h(
    `table.${kind}`,
    null,
    h("thead", null, head),
    h(
      "tbody",
      null,
      rows.map((row) => h("tr", null, row)),
    ),
  );
}
