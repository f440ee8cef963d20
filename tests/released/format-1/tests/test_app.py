import pytest

from stillgood import expect

pytestmark = pytest.mark.stillgood


def classify(text):
    return "bug" if "crash" in text else "question"


@pytest.mark.parametrize(("text", "kind"), [("It crashes", "bug"), ("It freezes", "bug")])
def test_plain(text, kind):
    expect(classify(text)).equals(kind)


@pytest.mark.parametrize(
    "ticket",
    [{"text": "How do I pay?", "kind": "question"}, {"text": "It hangs", "kind": "bug", "votes": [1, 2.5]}],
)
def test_mapping(ticket):
    assert classify(ticket["text"]) == ticket["kind"]


class TestReply:
    @pytest.mark.stillgood(samples=3, passes=2)
    def test_greeting(self):
        expect("Hello, and thanks for writing.").no_pii().golden("expected")
