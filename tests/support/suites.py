"""Small suites for the scripted server, which by default answers with the prompt."""

MESSAGES = [{"role": "user", "content": "{{ input }}"}]


def cases(*inputs):
    return [{"id": text, "vars": {"input": text}} for text in inputs]


def numbered(count):
    return cases(*(f"c{number}" for number in range(count)))


def chat_suite(project, server, cases, checks=({"not_contains": "bad"},), model=None, **keys):
    keys = keys if "prompt" in keys else {"messages": MESSAGES, **keys}
    project.suite(model=server.model | (model or {}), cases=cases, checks=list(checks), **keys)


def calls(result):
    return result.report["calls"]["made"], result.report["calls"]["cached"]
