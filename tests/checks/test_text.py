import pytest

LABELS = "label: [bug, urgent, not urgent, feature request]"


def test_equals_compares_text_as_text_and_json_as_data(verdicts):
    verdicts(
        ("equals: Paris", " Paris\n", "pass"),
        ("equals: Paris", "paris", 'fail: is "paris", not "Paris"'),
        ("equals: STRASSE, ignore_case: true", "Straße", "pass"),
        ("equals: café", "cafe\u0301", "pass"),
        ('equals: "a\\nb"', "a\r\nb", "pass"),
        ("equals: no", "no", "pass"),
        ("equals: no", "false", "fail"),
        ("equals: 010", "10", "fail"),
        ("equals: 1.10", "1.1", "fail"),
        ("equals: 1.1", "1.10", "fail"),
        ("equals: 42", "42", "pass"),
        ("equals: 1.10, at: $.price", {"price": 1.1}, "pass"),
        ("equals: true, at: $.ok", {"ok": 1}, "fail"),
        ("equals: 1, at: $.ok", {"ok": True}, "fail"),
        ('equals: "null", at: $.owner', {"owner": None}, "pass"),
        ("equals: {a: 1, b: [2]}", '```json\n{"b":[2.0],"a":1}\n```', "pass"),
        ("equals: {a: 1, b: [2]}", {"a": 1, "b": [3]}, "fail: $.b[0] is 3, not 2"),
        ("equals: {a: 1}", {"a": 1, "b": 2}, 'fail: also has "b"'),
        ("equals: {a: 1}", {"a": True}, "fail"),
        ("equals: {a: 1}", "nothing", "fail: holds no JSON"),
        ("equals", '{ "a":1 }', "pass", {"expected": '{"a": 1}'}),
        ("equals: null, at: $.ok", {"ok": True}, "pass", {"expected": "TRUE"}),
        ("equals", "0", "pass", {"expected": 0}),
        ("equals", "so " * 50 + "it ends", "fail: it goes on", {"expected": "so " * 50 + "it goes on"}),
        ("not_equals: Paris", "Paris", 'fail: is "Paris"'),
        ("one_of: [yes, no]", "no", "pass"),
        ("one_of: [yes, no]", "no way", 'fail: not "yes" or "no"'),
        ("one_of: [1, 2], at: $.n", {"n": 2}, "pass"),
        ("not_one_of: [yes, no]", "no", "fail"),
    )


def test_searches(verdicts):
    verdicts(
        ("contains: [a, b]", "b a", "pass"),
        ("contains: [red, blue]", "red", 'fail: does not contain "blue"'),
        ("contains", "It is 42.", "pass", {"expected": 42}),
        ("not_contains: [red, blue]", "a blue sky", 'fail: contains "blue": "a blue sky"'),
        ("not_contains: [red, blue]", "green", "pass"),
        ("not_contains: great job, ignore_case: true", "GREAT Job!", "fail: GREAT Job"),
        ("contains: cat, whole_words: true", "category", "fail"),
        ("contains: cat, whole_words: true", "category: cat.", "pass"),
        ("contains: C++, whole_words: true", "in C++, yes", "pass"),
        ("contains: 退款, whole_words: true", "我们会退款给您", "pass"),
        ("contains_any: [red, blue]", "blue", "pass"),
        ("contains_any: [red, blue]", "green", "fail"),
        ("not_contains_any: [red, blue]", "blue", "fail"),
        ("starts_with: Dear", "\nDear Ann", "pass"),
        ("starts_with: Dear", "Oh Dear", 'fail: starts with "Oh Dear"'),
        ("starts_with: no, whole_words: true", "nothing", "fail"),
        ('ends_with: [".", "?"]', "Why?\n", "pass"),
        ("not_ends_with: bye", "Well, bye", "fail"),
        (r"matches: 'ORD-\d{6}'", "See ORD-123456.", "pass"),
        (r"matches: '^\d+$'", "12 a", "fail: does not match"),
        ("matches: '(?m)^b$'", "a\r\nb\r\nc", "pass"),
        ("matches: 'cat|dog', whole_words: true, ignore_case: true", "Dogma", "fail"),
        ("matches: '(?i)cat|dog', whole_words: true", "a DOG", "pass"),
        (r"not_matches: '\d'", "room 4", 'fail: "room 4"'),
    )


def test_a_runaway_pattern_is_an_error_even_when_negated(verdicts):
    assert verdicts(("not_matches: '^(a|aa)+$'", "a" * 80 + "!", "error: took over 2 seconds")).code == 3


def test_label_needs_exactly_the_expected_one(verdicts):
    result = verdicts(
        (LABELS, "**Bug.**", "pass", {"expected": "bug"}),
        (LABELS, "This is not urgent", "pass", {"expected": "not urgent"}),
        (LABELS, "not urgent", 'fail: names "not urgent", not "urgent"', {"expected": "urgent"}),
        (LABELS, "bug or feature request", "fail: several labels", {"expected": "bug"}),
        (LABELS, "debugging", "fail: no label", {"expected": "bug"}),
        (f"{LABELS}, at: $.kind", {"kind": "bug", "note": "urgent"}, "pass", {"expected": "bug"}),
    )
    labels = [verdict["label"] for verdict in result.verdicts if verdict["name"] == "label"]
    assert labels == ["bug", "not urgent", "not urgent", "", "", "bug"]


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ('contains: ""', "empty text"),
        ("not_contains: []", "list is empty"),
        ('contains: "{{ blank }}"', "on case `one`: it is given empty text"),
        ('contains: "{{ city }}"', "no variable `city`"),
        ("equals", "has no `expected`"),
        ("matches: '('", "not a regular expression"),
        ('matches: "\\bcat"', "single quotes"),
        ("label: [a]", "two or more"),
        ("label: [a, b]", "has no `expected`"),
    ],
)
def test_nonsense_is_refused_at_its_line(refusal, check, message):
    error = refusal(check)
    assert "stillgood.yaml:4: " in error and message in error


def test_an_expected_value_that_is_no_label_is_refused(refusal):
    assert "Did you mean `billing`?" in refusal(
        "label: [bug, billing]", "{vars: {response: a}, expected: biling}"
    )
