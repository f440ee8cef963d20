"""Writes the check and command references from the code, into docs or the folder given."""

import re
import sys
from inspect import cleandoc
from itertools import groupby
from pathlib import Path
from textwrap import dedent

import click
import msgspec

from stillgood.checks.base import Check
from stillgood.checks.registry import BUILT_IN, built_in
from stillgood.cli import stillgood
from stillgood.loading.annotations import in_words, options_of

KINDS = ["Text", "Amounts", "Structure", "Safety", "Retrieval", "Meaning", "Agents", "Yours"]
GENERATED = "<!-- Written from the code. Run `make generate` after a change. -->"


def checks_page():
    checks = sorted(map(built_in, BUILT_IN), key=lambda check: KINDS.index(check.kind))
    kinds = {kind: list(group) for kind, group in groupby(checks, lambda check: check.kind)}
    lines = [GENERATED, "", "# Check reference", ""]
    lines += ["Every check also takes the [modifiers](../checks.md), and `not_` before its name.", ""]
    lines += ["| Kind | Checks |", "|---|---|"]
    for kind, group in kinds.items():
        lines.append(f"| {kind} | {', '.join(f'[`{check.key}`](#{check.key})' for check in group)} |")
    for check in checks:
        lines += ["", f"## `{check.key}`", "", with_fenced_examples(cleandoc(check.__doc__)), ""]
        if rows := [option_row(*option) for option in options_of(check).items() if own(option[0])]:
            lines += ["| Option | Value | Default |", "|---|---|---|", *rows, ""]
        lines.append(f"In Python: `checks.{check.__name__}` and `expect(…).{check.key}`.")
    return lines


def own(option):
    return option not in Check.__struct_fields__


def option_row(key, field):
    default = (
        ""
        if field.default in (None, msgspec.NODEFAULT, (), "")
        else f"`{msgspec.json.encode(field.default).decode()}`"
    )
    return f"| `{key}` | {in_words(field.type)} | {'required' if field.required else default} |"


def with_fenced_examples(text):
    return re.sub(
        r"(?m)(?<=\n\n)(?:^    .*\n?)+", lambda found: f"```yaml\n{dedent(found[0]).rstrip()}\n```\n", text
    ).rstrip()


def commands_page():
    lines = [GENERATED, "", "# Command reference"]
    root = click.Context(stillgood, info_name="stillgood", terminal_width=100, max_content_width=100)
    lines += ["", "```text", root.get_help(), "```"]
    for name in stillgood.list_commands(root):
        context = click.Context(stillgood.get_command(root, name), parent=root, info_name=name)
        lines += ["", f"## `stillgood {name}`", "", "```text", context.get_help(), "```"]
    return lines


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parents[1] / "docs" / "reference"
    for name, page in (("checks.md", checks_page()), ("commands.md", commands_page())):
        (folder / name).write_text("\n".join(page) + "\n", encoding="utf-8")
