"""A promptfoo config in a scratch project, whose model is the scripted server."""

import json

from support.server import chat


def provider(server, model="scripted", **config):
    return {
        "id": f"openai:chat:{model}",
        "config": {"apiBaseUrl": f"{server.url}/v1", "apiKey": "a-test-key", **config},
    }


def write_config(project, server=None, **keys):
    """By default the answer is the variable `say`."""
    usual = {"prompts": ["{{say}}"], "providers": [provider(server) if server else "echo"]}
    return project.write("promptfooconfig.yaml", usual | keys)


def saying(say, *assertions, **keys):
    return {"vars": {"say": say}, "assert": list(assertions), **keys}


def has(value):
    return {"type": "contains", "value": value}


def ruling(**fields):
    return chat(json.dumps({"reason": "so it seems", **fields}))
