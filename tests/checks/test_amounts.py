import pytest


def test_counts(verdicts):
    verdicts(
        ("words: {max: 2}, at: $.s", {"s": "one two three"}, "fail: $.s has 3 words, over the limit of 2"),
        ("words: {min: 3, max: 3}", "- It's well-known — really", "pass"),
        ("words: 2", "this—that", "pass"),
        ("words: {max: 3}", "我们会退款", "fail: has 5 words"),
        ("words: {min: 1}", "", "fail: under the minimum of 1"),
        ("words: {max: 5}, at: $.s", {"s": None}, "fail: $.s is null"),
        ("not_words: {max: 5}", "a b", "fail: which is at most 5"),
        ("chars: 4", " cafe\u0301\n", "pass"),
        ("sentences: 2", "Use a tool, e.g. a saw. Dr. Lee paid $3.50 at example.com today!", "pass"),
        ("sentences: 2", "# Title\n\n**One.** Two\nwraps.\n```\nNo. Not. These.\n```", "pass"),
        ("sentences: 1", "See No. 5 on Jan. 3 at approx. 4 p.m. today.", "pass"),
        ("sentences: 3", "- one\n- two\n- three", "pass"),
        ("sentences: {max: 2}", '"It broke. We saw it. We fixed it."', "fail: has 3 sentences"),
        ("sentences: 2", "你好。再见。", "pass"),
        ("bullets: 4", "* a\n  - b\n\n1. c\n\n+ d", "pass"),
        ("bullets: 2", "Points:\n• a\n• b", "pass"),
        ("bullets: 0", "**Bold** and\n\n---\n\n-5 degrees\n```\n- code\n```", "pass"),
        ("items: {min: 1}, at: $.tags", {"tags": []}, "fail: $.tags has 0 items"),
        ("items: {max: 2}", [1, 2], "pass"),
        ("not_items: {max: 2}, at: $.tags", {"tags": "a"}, "fail: not a JSON array"),
        ("reading_grade: {max: 3}", "The cat sat on the mat. It was a good day.", "pass"),
        (
            "reading_grade: 12",
            "Institutional considerations necessitate comprehensive evaluation.",
            "fail: grade",
        ),
        ("reading_grade: 12", "Привет, как дела?", "error: no English prose"),
    )


def test_what_was_not_measured_is_an_error(verdicts):
    result = verdicts(
        ("tokens: {max: 9}", "a", "error: no token count"),
        ("not_seconds: {min: 9}", "a", "error: no measured time"),
        ("usd: {max: 9}", "a", "error: unknown"),
    )
    assert result.code == 3


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("words", "no bound"),
        ("words: {maxx: 5}", "Did you mean `max`?"),
        ("words: {min: 5, max: 2}", "above `max`"),
        ("words: {max: many}", "`many` is no bound"),
        ("words: {max: nan}", "is no bound"),
        ("words: {min: -1}", "is no bound"),
        ("words: {exactly: 2, max: 3}", "Keep one"),
        ("{tokens: 5, at: $.a}", "whole call"),
    ],
)
def test_bad_bounds_are_refused(refusal, check, message):
    error = refusal(check)
    assert "stillgood.yaml:4: " in error and message in error
