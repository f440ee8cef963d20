// What the address shows, and what the keys do there: the report, or a view that a server has added.

/** Each is `{id, title, draw(link), keys}`, and stands in place of the report at the address `#id`. */
const views = [];
const report = h("div");
const REPORT_KEYS = { "/": () => search.focus(), j: () => step(1), k: () => step(-1) };

const currentLink = () => new URLSearchParams(location.hash.slice(1));
const currentView = () => views.find(({ id }) => currentLink().has(id));

function drawNavigation(view) {
  const sections = [...report.querySelectorAll(":scope > section")];
  const ofReport = view
    ? [{ id: "report", title: "Report" }]
    : sections.map((each) => ({ id: each.id, title: each.firstChild.textContent }));
  const link = ({ id, title }) =>
    h("a", { href: `#${id}`, "aria-current": id === view?.id ? "page" : null }, title);
  replace(document.querySelector("nav"), [...ofReport, ...views].map(link));
  document.querySelector("footer .keys").hidden = Boolean(view);
}

function followLink() {
  const [link, view, main] = [currentLink(), currentView(), document.querySelector("main")];
  if (view) replace(main, view.draw(link));
  else if (!report.isConnected) replace(main, report);
  drawNavigation(view);
  document.title = `${view?.title ?? run.headline} · stillgood`;
  if (view) return;
  if (!history.state) history.replaceState(filter, "");
  else if (JSON.stringify(history.state) !== JSON.stringify(filter)) setFilter(history.state);
  if (link.has("case")) showCase(link.get("suite"), link.get("case"));
}

/** A key that types no Latin letter goes by its place, so that an Arabic or Russian layout works too. */
const keyOf = ({ key, code }) =>
  /^Key/.test(code) ? (/^[ -~]$/.test(key) ? key : code.at(-1)).toLowerCase() : key;

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  const typing = event.target.matches("input, select, textarea");
  const whileTyping = event.target === search ? { Enter: () => step(1) } : {};
  const action = (typing ? whileTyping : (currentView() ?? { keys: REPORT_KEYS }).keys)?.[keyOf(event)];
  if (!action) return;
  event.preventDefault();
  action(event);
}

addEventListener("hashchange", followLink);
// A link to where the address already points changes nothing, so no event would come.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && followLink());
addEventListener("keydown", onKey);
