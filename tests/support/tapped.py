"""A small application that calls the scripted server, and suites for it."""

from itertools import count
from textwrap import dedent

PLAIN = """
import json, os, urllib.request

def post(text, model="gpt-4o", system="Be brief.", path="/v1/chat/completions", **more):
    messages = [{"role": "system", "content": system}, {"role": "user", "content": text}]
    body = json.dumps({"model": model, "messages": messages, **more}).encode()
    headers = {"authorization": "Bearer key-of-the-application", "content-type": "application/json"}
    return urllib.request.urlopen(urllib.request.Request(URL + path, body, headers))

def ask(text, **more):
    return json.load(post(text, **more))["choices"][0]["message"]["content"] or ""
"""


def application(project, server, code="def answer(q): return ask(q)", *, cases=2, **keys):
    """Write app.py, whose address is hard-coded, and a suite whose answers must hold "good"."""
    project.write("app.py", f"URL = {server.url!r}\n{PLAIN}\n{dedent(code)}")
    listed = [{"id": f"c{n}", "vars": {"q": f"question {n}"}} for n in range(cases)]
    target = {} if "command" in keys else {"python": "app.py:answer"}
    project.suite(**target | {"cases": listed, "checks": [{"contains": "good"}]} | keys)


def numbered(text="good"):
    """A script whose every answer is another."""
    numbers = count()
    return lambda request: f"{text} {next(numbers)}"


def samples_of(result):
    return [sample for case in result.cases.values() for sample in case["samples"]]


def spent(result):
    return result.report["calls"]["made"], result.report["calls"]["cached"]
