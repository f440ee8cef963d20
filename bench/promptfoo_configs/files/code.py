import json


def get_assert(output, context):
    return "please" in output and context["vars"]["say"] == output


def get_transform(output, context):
    return output[::-1]


def get_var(name, prompt, variables):
    return {"output": f" a good {name} "}


def prompt(context):
    return f"From Python. SAY:{context['vars']['say']}"


def call_api(text, options, context):
    return {"output": text.split("SAY:")[1] + options["config"]["mark"] + context["vars"]["extra"]}


def judge(text, options, context):
    return {"output": json.dumps({"pass": "SPLENDID" in text, "score": 1, "reason": "by a word"})}


def generate_tests():
    return [
        {"description": "from Python", "vars": {"say": "p"}, "assert": [{"type": "equals", "value": "p"}]}
    ]
