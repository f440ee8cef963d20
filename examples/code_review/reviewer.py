"""A small code reviewer. It knows nothing of its tests, but renders the prompt file as a suite would."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from openai import OpenAI

from stillgood import load_prompt

PROMPT = load_prompt(Path(__file__).with_name("review.prompt.yaml"))
SCHEMA = {
    "type": "object",
    "properties": {"text": {"type": "string"}, "kind": {"enum": ["none", "security", "bug", "style"]}},
    "required": ["text", "kind"],
    "additionalProperties": False,
}


@dataclass
class Comment:
    line: int
    kind: str
    text: str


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

    def review(self, diff: str) -> list[Comment]:
        """A comment on each added line that has a fault. One line at a time suits even a tiny model."""
        comments = [Comment(number, **self._ask(code.strip())) for number, code in added_lines(diff)]
        return [comment for comment in comments if comment.kind != "none"]

    def _ask(self, code: str) -> dict[str, str]:
        reply = self.client.chat.completions.create(
            model=self.model,
            messages=PROMPT.messages(code=code),
            response_format={"type": "json_schema", "json_schema": {"name": "comment", "schema": SCHEMA}},
            temperature=0,
            max_completion_tokens=80,
        )
        return json.loads(reply.choices[0].message.content or "")
