import random

import pytest

from stillgood.text.prose.sentences import sentences


@pytest.mark.parametrize(
    "marked",
    [
        'He said "Stop. Go home." |Then he left.',
        "It works (see Fig. 2. It is big). |Done.",
        "Wait... what? |Yes... |It is.",
        "Made in the U.S. |It is good.",
        "The U.S. Army met J. K. Rowling and Prof. Lee in St. Louis.",
        "Acme Inc. is big. |We like Acme Inc. |They like us.",
        '"Why?" he asked. |Fine.',
        "The answer is no. |See No. 5.",
        "all in lower case. |so is this",
        "He won in 2020. |5 lost.",
        "See example.com/find?q=1 for $3.50.",
        "Great! 😀",
        "यह है। |वह है।",
        "你好。|再见！",
    ],
)
def test_where_sentences_end(marked):
    assert sentences(marked.replace("|", "")) == marked.split("|")


def test_nothing_is_left_out():
    chance = random.Random(0)
    pieces = [*' .!?"()“”。a1A…😀', ". ", "Dr. ", "e.g. ", "U.S. ", "The "]
    for _ in range(2000):
        line = "".join(chance.choices(pieces, k=chance.randrange(20)))
        assert "".join(sentences(line)) == line
