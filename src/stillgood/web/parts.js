// What the views of `review --web` share: the way to the server, buttons with keys, and the frame.

const reviewData = data.extension;

/** Calls one of the server's actions. It throws an error whose message is fit to show. */
async function reviewPost(action, request, options) {
  let reply;
  try {
    const body = JSON.stringify(request);
    reply = await fetch(`/${action}${location.search}`, { method: "POST", body, ...options });
  } catch {
    throw new Error(
      "The server has stopped. Start `stillgood review --web` again, and open its new address.",
    );
  }
  if (reply.ok) return reply.json();
  const message = reply.status === 413 ? "That is too long to send." : await reply.text();
  throw new Error(message.replace(/^[a-z](?=[a-z]* [a-z`])/, (letter) => letter.toUpperCase()));
}

function reviewButton(kind, title, key, click, { enabled = true, pressed = null } = {}) {
  const attributes = { type: "button", click, disabled: enabled ? null : "", "aria-pressed": pressed };
  const hint = key && h("kbd", { "aria-hidden": true }, key);
  return h(`button.action.${kind}`, { ...attributes, "aria-keyshortcuts": key }, title, hint);
}

/** A message in which `this` is code. */
const reviewWords = (text) => text.split("`").map((part, at) => (at % 2 ? h("code", null, part) : part));
const reviewNotice = (tone, text) =>
  h(`p.notice.${tone}`, { role: tone === "bad" ? "alert" : "status" }, reviewWords(text));
const reviewCard = (title, ...content) => h("div.card.padded.stack", null, h("h3", null, title), content);

const reviewProgress = (done, total, words) => [
  h("span.small", null, `${number(done)} of ${number(total)} ${words}`),
  h("div.gauge.note", null, h("span", { style: { width: `${total ? (100 * done) / total : 0}%` } })),
];

/** The parts of a view, each of which is drawn by itself. */
function reviewFrame() {
  const frame = {
    choices: h("div.chips"),
    progress: h("div.progress"),
    notice: h("div"),
    subject: h("article.card.subject.stack"),
    actions: h("div.actions"),
    side: h("aside.stack"),
  };
  const work = h("div.work", null, frame.subject, h("div.dock", null, frame.notice, frame.actions));
  frame.root = h("div.review", null, h("div.toolbar", null, frame.choices, frame.progress), work, frame.side);
  return frame;
}

// A key that is held down must not decide on things that nobody has read.
addEventListener(
  "keydown",
  (event) => {
    const isTyping = event.target.matches("input, textarea, select");
    const decides = /^[pfsuar]$/.test(keyOf(event)) && document.querySelector(".review");
    if (event.repeat && decides && !isTyping) event.stopImmediatePropagation();
  },
  { capture: true },
);
