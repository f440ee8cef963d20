import pytest

ORDER = {"id": "A1", "lines": [{"sku": "x1"}, {"sku": "y2"}], "notes": [], "owner": None}
REPORT = "# Report\n## **Summary:**\nShort.\n### Detail\nDeep.\n```\n## Steps\n```\n## Risks\nNone at all.\n"


def test_at(verdicts):
    verdicts(
        ("equals: y2, at: '$.lines[-1].sku'", ORDER, "pass"),
        ("equals: A1, at: \"$['id']\"", ORDER, "pass"),
        ("contains: x, at: '$.lines[*].sku'", ORDER, "fail: $.lines[1].sku does not contain"),
        ("not_contains: x, at: '$.lines[*].sku'", ORDER, "fail: $.lines[0].sku contains"),
        ("not_contains: z, at: $..sku", ORDER, "pass"),
        ("equals: x1, at: \"$.lines[?@.sku=='x1'].sku\"", ORDER, "pass"),
        ("contains: x, at: '$.notes[*].text'", ORDER, "pass"),
        ("not_contains: x, at: $.name", ORDER, 'fail: $.name is missing: $ has the keys ["id"'),
        ("not_contains: x, at: '$.rows[*].sku'", ORDER, "fail: is missing"),
        ("not_contains: x, at: '$.owner[*]'", ORDER, "fail: $.owner is null"),
        ("not_contains: z, at: '$.lines[*].sku'", {"lines": [{"sku": "a"}, {}]}, "fail: $.lines[1] is {}"),
        ("not_contains: x, at: $..price", ORDER, "fail: is missing"),
        ("not_contains: x, at: '$.id[0]'", ORDER, "fail: is missing"),
        ("not_contains: x, at: $.id", "Sorry.", "fail: holds no JSON"),
    )


def test_section(verdicts):
    verdicts(
        ("contains: [Short, Deep], section: summary", REPORT, "pass"),
        ("contains: None, section: Summary", REPORT, 'fail: section "Summary" does not contain'),
        ("not_contains: x, section: Steps", REPORT, 'fail: has no section "Steps"'),
        ("not_contains: bad, section: A", "# A\ngood\n# A\nbad", "fail"),
        ("equals: text, section: A", "A\r\n===\r\ntext\r\n\r\nB\r\n===\r\n", "pass"),
        ("equals: 1, section: Data, at: $.n", '# Old\n{"n": 0}\n# Data\n{"n": 1}', "pass"),
    )


def test_when(verdicts):
    verdicts(
        ('contains: "{{ code }}", when: vars.code is defined', "a", "skipped"),
        ('contains: "{{ code }}", when: vars.code is defined', "a", "fail", {"vars": {"code": "b"}}),
        ("contains: sorry, when: json.late", {"late": False}, "skipped"),
        ("contains: sorry, when: json.late", {"late": True}, "fail"),
        ("contains: a, when: vars.tier == 'pro'", "a", "error: no `tier`"),
        ("contains: a, when: vars.n > 3", "a", "error: no order", {"vars": {"n": "10"}}),
        ("contains: b, when: vars.n == 3", "a", "error: never equals 3", {"vars": {"n": "3"}}),
        ("contains: a, when: output", "a", "error: not true or false"),
    )


def test_templates_fill_checks_but_case_data_is_never_one(verdicts):
    verdicts(
        ('contains: "Dear {{ name }}"', "Dear {{ 7*7 }}", "pass", {"vars": {"name": "{{ 7*7 }}"}}),
        ("equals", "{{ 7*7 }}", "pass", {"expected": "{{ 7*7 }}"}),
        ('equals: "{{ expected.city }}"', "Rome", "pass", {"expected": {"city": "Rome"}}),
        ('not_contains: "{{ banned }}"', "a cat", "fail", {"vars": {"banned": ["cat", "dog"]}}),
        ("not_contains: \"{{ banned | split(';') }}\"", "a dog", "fail", {"vars": {"banned": "cat;dog"}}),
        ('contains: "{{ mark }}"', "see 1", "fail", {"vars": {"mark": "[1]"}}),
        ('words: {max: "{{ limit }}"}', "a b c", "fail: over the limit of 2", {"vars": {"limit": "2"}}),
        ('equals: 1, at: "$.{{ field }}"', {"n": 1}, "pass", {"vars": {"field": "n"}}),
    )


def recorded(project, checks, *answers, **keys):
    cases = [{"id": f"c{number}", "vars": {"response": answer}} for number, answer in enumerate(answers)]
    project.suite(output="{{ response }}", cases=cases, checks=checks, **keys)
    return project.run()


def test_an_answer_that_every_check_skips_cannot_pass(project):
    result = recorded(project, [{"contains": "a", "when": "output == 'b'"}], "a")
    assert (result.code, result.statuses) == (3, {"c0": "error"})


def test_a_case_that_every_check_skips_is_refused(project):
    result = recorded(project, [{"contains": "a", "when": "expected is defined"}], "a")
    assert result.code == 2 and "no check applies" in result.text


@pytest.mark.parametrize(
    ("check", "code"),
    [
        ({"not_contains": "@"}, 0),
        ({"not_contains": "@", "critical": True}, 1),
        ("no_pii", 1),
        ({"no_pii": None, "critical": False}, 0),
    ],
)
def test_a_critical_failure_outweighs_the_pass_rate(project, check, code):
    assert recorded(project, [check], *"abc", "ann@example.com", gate={"pass_rate": "50%"}).code == code


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("{contains: a, at: summary}", "Write it like $.summary"),
        ("{contains: a, section: ''}", "`section` is empty"),
        ("{contains: a, when: 'a ==='}", "not an expression"),
    ],
)
def test_bad_modifiers_are_refused(refusal, check, message):
    error = refusal(check)
    assert "stillgood.yaml:4: " in error and message in error
