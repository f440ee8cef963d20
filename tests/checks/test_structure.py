import pytest

DOCUMENT = "# Summary\n\n**Bold**\n\n```\n# Code\n```\n\n## *Next* steps ##\n"


def test_json_is_found_but_never_repaired(verdicts):
    verdicts(
        ("json", '\ufeff{"a": 1}', "pass"),
        ("json", 'Sure:\r\n```JSON\r\n{"a": "```"}\r\n```\r\nNot {"a": 0}.', "pass"),
        ("json", '```json {"a": 1}```', "pass"),
        ("json", '```json\n{"a": 1}```', "pass"),
        ("json", 'As [1] and [this](url) say, use {name}: {"a": "}"}. Done.', "pass"),
        ("json", "The list: [1, 2]", "pass"),
        ("json", "See [1].\n- [ ] todo", "fail: holds no JSON"),
        ("json", '{"rows": [{"a": 1}, {"a": 2}', "fail: stops short"),
        ("json", '```json\n[{"a": 1}, {"a"', "fail"),
        ("json", '{"a": 1}, {"a"', "fail"),
        ("json", '"inner": {"a": 1}, "b": 2}', "fail: a piece"),
        ("json", "{'outer': {\"a\": 1}}", "fail: not valid JSON"),
        ("json", '{"a": 1,}', "fail: trailing comma"),
        ("json", '{"a": 1}}', "fail"),
        ("json", '{"a": NaN}', "fail"),
        ("json", '{"a": 1} or {"a": 2}', "fail: 2 JSON values"),
        ("json", '```json\n{"a": 1}\n```\n```json\n{"a": \n```', "fail"),
        ("json", '```python\nx = {"a": 1}\n```', "fail: holds no JSON"),
        ("json", "[" * 101 + "]" * 101, "fail: more than 100 deep"),
        ("json", "", "fail"),
        ("json: bare", ' {"a": 1}\n', "pass"),
        ("json: bare", '```json\n{"a": 1}\n```', "fail: more than its JSON"),
        ("not_json", "plain", "pass"),
        ("json: null, at: $.body", {"body": "plain"}, "fail: $.body holds no JSON"),
    )


def test_schema(project, verdicts):
    project.write(
        "schemas/order.json", {"required": ["to"], "properties": {"to": {"$ref": "the%20parts.json#/mail"}}}
    )
    project.write("schemas/the parts.json", {"mail": {"type": "string", "format": "email"}})
    verdicts(
        ("schema: schemas/order.json", {"to": "a@example.com"}, "pass"),
        ("schema: schemas/order.json", {"to": "nobody"}, 'fail: $.to: "nobody" is not a "email"'),
        ("schema: schemas/order.json", {}, 'fail: "to" is a required property'),
        ("schema: {$ref: schemas/order.json}", {}, "fail: required"),
        ("schema: {items: {type: integer}}, at: $.n", {"n": [1, True]}, "fail: $.n[1]: true is not"),
        ("schema: {enum: [yes, no]}, at: $.a", {"a": "no"}, "pass"),
        ("schema: {maxLength: 3}, at: $.a", {"a": "long " * 99}, "fail: longer than 3 characters"),
        ("schema: {properties: {typ: {const: 1}}, nullable: true}", {"typ": 1}, "pass"),
        ("not_schema: {type: array}", "plain", "fail: holds no JSON"),
    )


def test_a_reference_is_never_fetched(refusal, server):
    assert "only files are read" in refusal(f"schema: {{$ref: '{server.url}/schema.json'}}")
    assert not server.requests


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("schema: missing.json", "there is no file missing.json"),
        ("schema: {}", "asks for nothing"),
        ("schema: {name: Ann, age: 3}", "asks for nothing"),
        ("schema: {type: strng}", "not a valid JSON Schema at $.type"),
        ("schema: {items: {requierd: [a]}}", "Did you mean `required`?"),
        ("schema: {$ref: '#/$defs/gone'}", "not a valid JSON Schema"),
        ("keys: []", "list is empty"),
    ],
)
def test_a_schema_that_cannot_judge_is_refused(refusal, check, message):
    assert message in refusal(check)


def test_keys_and_headings(verdicts):
    verdicts(
        ("keys: [a, b]", {"b": None, "a": 1, "c": 2}, "pass"),
        ("keys: [a, b]", {"a": 1}, 'fail: lacks the key "b"'),
        ("keys: [a], exactly: true", {"a": 1, "c": 2}, 'fail: also has the key "c"'),
        ("keys: [a]", ["a"], "fail: not a JSON object"),
        ("not_keys: [password, pin]", {"pin": 1}, 'fail: has the key "pin"'),
        ("not_keys: [password, pin]", {"a": 1}, "pass"),
        ("headings: [Next steps, Summary]", DOCUMENT, "pass"),
        ("headings: [Summary, '## Next steps'], exactly: true", DOCUMENT, "pass"),
        ("headings: [Next steps, Summary], exactly: true", DOCUMENT, "fail: in the order"),
        ("headings: [Summary], exactly: true", DOCUMENT, 'fail: also has the heading "Next steps"'),
        ("headings: [A], exactly: true", "# A\n# A", "fail: repeats"),
        ("headings: ['## Summary']", DOCUMENT, "fail"),
        ("headings: [Code]", DOCUMENT, 'fail: lacks the heading "Code"'),
        ("headings: [Bold]", DOCUMENT, "fail"),
        ("headings: [summary]", DOCUMENT, "fail"),
        ("headings: [summary], ignore_case: true", DOCUMENT, "pass"),
        ("not_headings: [Summary, Other]", DOCUMENT, "fail"),
    )


def test_a_schema_file_may_be_yaml_and_must_parse(project):
    project.write("s.yaml", "type: object\nproperties: {n: {minimum: 0.50}}")
    project.write("s.json", "type: object")
    answers = [{"id": text, "vars": {"a": f'{{"n": {text}}}'}} for text in ("0.4", "0.6")]
    project.suite(output="{{ a }}", cases=answers, checks=[{"schema": "s.yaml"}])
    assert project.run().statuses == {"0.4": "fail", "0.6": "pass"}
    project.suite(output="{{ a }}", cases=answers, checks=[{"schema": "s.json"}])
    assert "Save it as JSON" in project.run().text
