"""The work of every contender. Each is run as `SCRIPT URL CASES CONCURRENCY`, and prints `N passed`."""

import json
import re
import sys

TEMPLATE = "Classify this support ticket and answer in JSON.\n\n{ticket}"
SCHEMA = {
    "type": "object",
    "properties": {
        "category": {"type": "string"},
        "summary": {"type": "string"},
        "priority": {"type": "integer"},
    },
    "required": ["category", "summary", "priority"],
}
WANTED, UNWANTED, PATTERN, MOST_WORDS = "refund", "Sorry", r'"priority": ?[1-3]', 60


def ticket(number):
    return (
        f"Ticket {number}: I was charged twice for my subscription this month and would like my money back."
    )


def arguments():
    return sys.argv[1], [ticket(number) for number in range(int(sys.argv[2]))], int(sys.argv[3])


def five_checks():
    """For the tools that have no such checks of their own, with the quickest schema validator there is."""
    import jsonschema_rs

    validator, pattern = jsonschema_rs.validator_for(SCHEMA), re.compile(PATTERN)
    return {
        "schema": lambda text: validator.is_valid(json.loads(text)),
        "contains": lambda text: WANTED in text,
        "not_contains": lambda text: UNWANTED not in text,
        "matches": lambda text: pattern.search(text) is not None,
        "words": lambda text: len(text.split()) <= MOST_WORDS,
    }


def openai_asker(url):
    from openai import AsyncOpenAI

    client = AsyncOpenAI(base_url=url, api_key="none")

    async def ask(text):
        message = {"role": "user", "content": TEMPLATE.format(ticket=text)}
        reply = await client.chat.completions.create(model="bench", messages=[message])
        return reply.choices[0].message.content

    return ask
