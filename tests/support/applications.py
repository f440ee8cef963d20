"""A small application under git, which calls the scripted server at an address written in its code."""

import sys
from textwrap import dedent

CLIENT = """
    import json
    from urllib.request import Request, urlopen
    def chat(system, user):
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        body = json.dumps({"model": "scripted", "messages": messages}).encode()
        request = Request(URL, body, {"content-type": "application/json"})
        return json.load(urlopen(request))["choices"][0]["message"]["content"]
"""
APP = '''\
from client import chat

PROMPT = """You are a clerk.
Be brief.
Mention the refund policy.
Never guess."""


def answer(question):
    text = chat(PROMPT, question)
    return text.strip()


if __name__ == "__main__":
    import json, sys
    print(answer(**json.load(sys.stdin)))
'''
TARGETS = {"function": {"python": "app.py:answer"}, "program": {"command": [sys.executable, "app.py"]}}


def clerk(request):
    """It knows about refunds only when it is told to mention them, and never knows about dogs."""
    question, told = request.prompt, "refund policy" in request.body["messages"][0]["content"]
    return "no idea" if "dog" in question or ("refund" in question and not told) else "good"


def application(project, server, kind="function", questions=("refund", "hours"), **keys):
    server.script = clerk
    address = f"URL = '{server.url}/v1/chat/completions'\n"
    if kind == "program":
        address = "import os\nURL = os.environ['OPENAI_BASE_URL'] + '/chat/completions'\n"
        project.write(".env", f"OPENAI_BASE_URL={server.url}/v1")
    project.write("client.py", address + dedent(CLIENT))
    project.write("app.py", APP)
    project.write(".gitignore", "__pycache__\n.env\n")
    cases = [{"id": word, "vars": {"question": f"About a {word}?"}} for word in questions]
    project.suite(**TARGETS[kind] | {"cases": cases, "checks": [{"equals": "good"}]} | keys)


def edit(project, name, *pairs):
    text = project.read(name)
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    project.write(name, text.encode())
