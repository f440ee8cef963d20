"""Markdown as a tree, from which the page's script builds its own elements."""

from typing import Any

from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

_MOST_CHARS = 60_000
_NESTING = 20
# A link's definition would vanish from the text, so it is left as written, like HTML.
_parser = MarkdownIt("js-default", {"maxNesting": _NESTING}).disable("reference")
_PLAIN = {"paragraph_open", "paragraph_close", "inline", "text", "softbreak"}


def markdown_tree(text: str) -> list[Any] | None:
    """Nodes, each a text or `[tag, detail, children]`. None where the text is better shown as written."""
    blocks = _parser.parse(text) if len(text) <= _MOST_CHARS else []
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    # The parser drops whatever lies deeper than its limit.
    if all(token.type in _PLAIN for token in tokens) or max(token.level for token in tokens) >= _NESTING - 1:
        return None
    return _nodes(SyntaxTreeNode(blocks))


def _nodes(parent: SyntaxTreeNode) -> list[Any]:
    nodes: list[Any] = []
    for node in parent.children:
        if node.type == "text":
            nodes.append(node.content)
        elif node.type == "inline" or node.hidden:
            nodes += _nodes(node)
        elif node.tag == "code":
            nodes.append(["code" if node.type == "code_inline" else "pre", None, [node.content]])
        else:
            detail = node.attrGet("href") or node.attrGet("src") or node.attrGet("start")
            nodes.append([node.tag, detail, _nodes(node)])
    return nodes
