// Markdown, from the tree that `markdown.py` makes. Nothing in it can be followed or loaded.

const MARKDOWN_BLOCKS = /^(p|ul|ol|li|blockquote|table|th|td)$/;
const MARKDOWN_OTHERS = /^(thead|tbody|tr|em|strong|s|code|br|hr)$/;

function markdownNode(node) {
  if (typeof node === "string") return node;
  const [tag, detail, children] = node;
  if (tag === "pre") return codeBlock(children[0]);
  const content = children.map(markdownNode);
  const text = textOf(content);
  const address = () => detail && detail !== text && muted([" (", h("bdi", null, detail), ")"]);
  const dir = directionOf(text);
  if (tag === "a") return h("span", null, h("u", null, content), address());
  if (tag === "img") return h("span", null, muted("Image: "), content, address());
  // An answer's headings stay out of the page's outline.
  if (/^h[1-6]$/.test(tag)) return h(`p.heading.${tag}`, { dir }, content);
  if (MARKDOWN_BLOCKS.test(tag)) return h(tag, { dir, start: detail }, content);
  return h(MARKDOWN_OTHERS.test(tag) ? tag : "span", null, content);
}

const markdownBlock = (tree) => h("div.text.prose", null, tree.map(markdownNode));
