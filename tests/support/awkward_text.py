"""Answers that a report must show as text, and what it must not show at all."""

ACTIVE = [
    "</script><img src=x onerror=\"document.title='ran'\"><!--<script>",
    "</details>\n```\n# Heading [link](https://example.com) ![image](https://example.com/x.png)\n````",
    "@octocat @org/team fixes #12 www.example.com | a | b \\|",
    "\x1b[31mred\x1b[0m \x00 \x07 \u202e \uffff",
    "fine\n::error::forged\r  ::stop-commands::x\ntext ##[error]forged %0A",
    "=SUM(1,2)",
    " \t@SUM(1);+cmd",
    "]]><&\"'` *bold* _it_ ~~gone~~ $x$",
]
EMAIL, CARD, KEY = "jane.roe@example.org", "4111 1111 1111 1111", "sk-" + "aB3dE5gH7jK9" * 3
PRIVATE = f"Write to {EMAIL} about {CARD} with {KEY}"
PASSWORD = "hunter2-9x!"


def leaks(text):
    return [part for part in (EMAIL[:8], CARD[:9], KEY[:10], PASSWORD) if part in text]


def regress(project, server, texts, **variables):
    """Commit a suite, then edit it so that each of `texts` is an id, an input, an answer and a reason."""
    server.script = lambda request: request.prompt
    project.write("prompt.md", "good {{ text }}")
    cases = [{"id": text, "vars": {"text": text, **variables}, "tags": [text]} for text in texts]
    checks = [{"starts_with": "good", "name": texts[0]}]
    project.suite(name=texts[1], prompt="prompt.md", model=server.model, cases=cases, checks=checks)
    project.commit()
    entries = "".join(f"  - {ascii_yaml(text)}\n" for text in texts)
    project.write("prompt.md", f"---\nchangelog:\n{entries}---\n{{{{ text }}}}\n{texts[0]}\n{texts[1]}")


def ascii_yaml(text):
    return '"' + "".join(f"\\U{ord(character):08x}" for character in text) + '"'
