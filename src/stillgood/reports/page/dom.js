// The data, and the one way in which it gets into the page: as text nodes and attribute values.

const data = JSON.parse(document.getElementById("data").textContent);
const { run, cases } = data;

const ICONS = {
  cross: "M6 6l6 6m0-6l-6 6",
  tick: "M5.5 9.3l2.4 2.4l4.6-5.2",
  alert: "M9 5v4.6m0 3.2v.1",
  question: "M6.8 7a2.2 2.2 0 1 1 3.2 2q-1 .5-1 1.3m0 2.8v.1",
  up: "M9 13V5.2M5.8 8.2L9 5l3.2 3.2",
  wave: "M4.8 9.6q2-3.4 4.2-.6t4.2-.6",
  dash: "M5.5 9h7",
  bars: "M5.8 12V9M9 12V5.5M12.2 12V7.5",
};
// In order of urgency.
const STATUSES = {
  regressed: { word: "Regressed", icon: "cross", tone: "bad" },
  fail: { word: "Failed", icon: "cross", tone: "bad" },
  error: { word: "Error", icon: "alert", tone: "warn" },
  suspect: { word: "Suspect", icon: "question", tone: "warn" },
  fixed: { word: "Fixed", icon: "up", tone: "note" },
  flaky: { word: "Flaky", icon: "wave", tone: "warn" },
  known_failing: { word: "Known failing", icon: "dash", tone: "plain" },
  pass: { word: "Passed", icon: "tick", tone: "good" },
};
const OUTCOMES = {
  ...STATUSES,
  skipped: { word: "Skipped", icon: "dash", tone: "plain" },
  compared: { word: "Compared", icon: "bars", tone: "note" },
  undecided: { word: "Undecided", icon: "question", tone: "warn" },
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

const number = new Intl.NumberFormat("en").format;
const dotted = (parts) => parts.filter(Boolean).join(" · ");
const when = (time) => new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
const linkTo = (item) => "#" + new URLSearchParams({ suite: run.suites[item.suite].name, case: item.id });

function icon(outcome) {
  const { word, icon, tone } = OUTCOMES[outcome];
  return svg(
    `svg.icon.${tone}`,
    { viewBox: "0 0 18 18", role: "img", "aria-label": word },
    svg("path", { d: ICONS[icon] }),
  );
}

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
