"""`equals` with `partial` can always fail."""

import pytest


@pytest.mark.parametrize(
    ("answer", "expected", "code"),
    [
        ("{}", {}, 0),
        ('{"name": "Ana"}', {}, 1),
        ('{"found": {}, "note": "none"}', {"found": {}}, 0),
        ('{"found": {"name": "Ana"}}', {"found": {}}, 1),
    ],
)
def test_an_empty_object_is_not_matched_by_every_object(project, answer, expected, code):
    cases = [{"vars": {"answer": answer}, "expected": expected}]
    project.write(
        "stillgood.yaml",
        {"output": "{{ answer }}", "cases": cases, "checks": [{"equals": None, "partial": True}]},
    )
    result = project.run()
    assert result.code == code, result.text
