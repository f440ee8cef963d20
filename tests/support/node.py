"""Projects in JavaScript."""

import shutil
from textwrap import dedent

import pytest

from support.project import REPOSITORY

PACKAGES = REPOSITORY / ".tools/node/node_modules"

needs_node = pytest.mark.skipif(not shutil.which("node"), reason="needs Node.js")
needs_packages = pytest.mark.skipif(not PACKAGES.exists(), reason="needs `make .tools/node`")

CLIENT = """
export async function ask(text, system = "Be brief.") {
  const messages = [{ role: "system", content: system }, { role: "user", content: text }];
  const headers = { authorization: "Bearer key-of-the-application", "content-type": "application/json" };
  const body = JSON.stringify({ model: "gpt-4o", messages });
  const reply = await fetch(`${URL}/v1/chat/completions`, { method: "POST", headers, body });
  return (await reply.json()).choices?.[0].message.content ?? "good enough";
}
"""


def application(project, server, code="export const answer = ({ q }) => ask(q)", *, cases=2, **keys):
    """Write app.mjs, whose `code` begins on line 2, and a suite whose answers must hold "good"."""
    project.write("client.mjs", f"export const URL = {server.url!r};{CLIENT}")
    project.write("app.mjs", f"import {{ ask, URL }} from './client.mjs';\n{dedent(code).strip()}")
    listed = [{"id": f"c{n}", "vars": {"q": f"question {n}"}} for n in range(cases)]
    project.suite(
        **{"javascript": "app.mjs:answer", "cases": listed, "checks": [{"contains": "good"}]} | keys
    )


def install_packages(project):
    (project.path / "node_modules").symlink_to(PACKAGES)
    project.write(".gitignore", "node_modules\n")


def said(result):
    return " ".join(result.text.split())
