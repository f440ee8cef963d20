// The data, and the one way in which it gets into the page: as text nodes and attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const { run, cases } = data;

// In order of urgency.
const STATUSES = {
  regressed: { word: "Regressed", icon: "✕", tone: "bad" },
  fail: { word: "Failed", icon: "✕", tone: "bad" },
  error: { word: "Error", icon: "!", tone: "warn" },
  suspect: { word: "Suspect", icon: "?", tone: "warn" },
  fixed: { word: "Fixed", icon: "↑", tone: "note" },
  flaky: { word: "Flaky", icon: "~", tone: "warn" },
  known_failing: { word: "Known failing", icon: "–", tone: "plain" },
  pass: { word: "Passed", icon: "✓", tone: "good" },
};
const OUTCOMES = {
  ...STATUSES,
  skipped: { word: "Skipped", icon: "–", tone: "plain" },
  compared: { word: "Compared", icon: "⇄", tone: "note" },
  undecided: { word: "Undecided", icon: "?", tone: "warn" },
};

const present = (children) => children.flat(Infinity).filter((child) => child || child === "");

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

const number = (count) => count.toLocaleString("en");
const dotted = (parts) => parts.filter(Boolean).join(" · ");
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const linkTo = (item) => "#" + new URLSearchParams({ suite: run.suites[item.suite].name, case: item.id });

function icon(outcome) {
  const { word, icon, tone } = OUTCOMES[outcome];
  return h(`span.icon.${tone}`, { role: "img", "aria-label": word }, icon);
}

function section(id, title, ...children) {
  const content = present(children);
  return content.length > 0 && h("section", { id }, h("h2", null, title), content);
}

/** A region that scrolls, and so must be within the keyboard's reach. */
const scroller = (label, child) => h("div.scroller", { tabindex: 0, role: "region", "aria-label": label }, child);

function table(kind, headings, rows) {
  const head = h("tr", null, headings.map((heading) => h("th", { scope: "col" }, heading)));
  return h(`table.${kind}`, null, h("thead", null, head), h("tbody", null, rows.map((row) => h("tr", null, row))));
}
