"""A small code reviewer. It knows nothing of its tests, but renders the prompt file as a suite would."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from openai import OpenAI

from stillgood import load_prompt

PROMPT = load_prompt(Path(__file__).with_name("review.prompt.yaml"))


@dataclass
class Comment:
    line: int
    text: str
    kind: str


def added_lines(diff: str) -> list[tuple[int, str]]:
    """The lines that a unified diff of one file adds, with their new numbers."""
    added, number = [], None
    for line in diff.splitlines():
        if hunk := re.match(r"@@ -\S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number is not None and not line.startswith(("-", "\\")):
            if line.startswith("+"):
                added.append((number, line[1:]))
            number += 1
    return added


class Reviewer:
    def __init__(self, client: OpenAI, model: str) -> None:
        self.client, self.model = client, model

    def review(self, diff: str) -> Comment:
        """The one comment that matters most."""
        lines = added_lines(diff)
        fields = {
            "line": {"type": "integer", "enum": [number for number, _ in lines]},
            "text": {"type": "string"},
            "kind": {"type": "string", "enum": ["security", "bug", "style"]},
        }
        schema = {
            "type": "object",
            "properties": fields,
            "required": [*fields],
            "additionalProperties": False,
        }
        reply = self.client.chat.completions.create(
            model=self.model,
            messages=PROMPT.messages(lines=lines),
            response_format={"type": "json_schema", "json_schema": {"name": "comment", "schema": schema}},
            temperature=0,
            max_completion_tokens=120,
        )
        return Comment(**json.loads(reply.choices[0].message.content or ""))
