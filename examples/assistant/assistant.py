"""A shop's assistant: it answers from the help pages, and looks up orders with a tool."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path

from openai import OpenAI

INSTRUCTIONS = """\
You are the assistant of a tea shop.
Answer in one short sentence.
Use the facts below.
"""
ORDERS = {"1042": "shipped", "2210": "delayed"}
ORDER_STATUS = {
    "type": "function",
    "function": {
        "name": "order_status",
        "description": "Look up the status of an order.",
        "parameters": {
            "type": "object",
            "properties": {"order": {"type": "string", "description": "The order's number"}},
            "required": ["order"],
        },
    },
}

client = OpenAI(api_key=os.environ.get("OPENAI_API_KEY", "none"))


def search(question: str) -> Path:
    """The help page that shares the most words with the question."""
    words = set(re.findall(r"\w{4,}", question.lower()))
    pages = sorted(Path(__file__).with_name("help").glob("*.md"))
    return max(pages, key=lambda page: len(words & set(re.findall(r"\w+", page.read_text().lower()))))


def answer(question: str, earlier: Sequence[dict] = ()) -> dict:
    page = search(question)
    messages = [
        {"role": "system", "content": f"{INSTRUCTIONS}\n{page.read_text()}"},
        *earlier,
        {"role": "user", "content": question},
    ]
    tools = {"tools": [ORDER_STATUS]} if re.search(r"\d{4}", question) else {}
    reply = client.chat.completions.create(model="gpt-5-mini", messages=messages, **tools).choices[0].message
    if reply.tool_calls:
        order = str(json.loads(reply.tool_calls[0].function.arguments)["order"])
        return {"answer": f"Order {order} is {ORDERS.get(order, 'unknown')}.", "page": None}
    return {"answer": reply.content, "page": page.stem}


def chat(messages: list[dict]) -> str:
    """The same assistant, for a conversation that ends on the user's turn."""
    *earlier, last = messages
    return answer(last["content"], earlier)["answer"]
