"""Seeded properties of JSON extraction."""

import json
import random

import pytest

from stillgood.text.json_text import NotJson, find_json

PIECES = [*'{}[]",:\\ \n`', "```", "```json\n", "\n```\n", "é", "null", "1", "a", '{"a": 1}']
WRAPPERS = [
    "{}",
    "Here it is: {} Enjoy!",
    "```json\n{}\n```",
    "See [1].\n```\n{}\n```\nOk {{x}}",
    "{}\n\nNote [a].",
]


def noise(rng, most):
    return "".join(rng.choices(PIECES, k=rng.randrange(most)))


def value(rng, depth=3):
    kind = rng.randrange(5 if depth else 3)
    if kind < 3:
        return [noise(rng, 6), rng.randrange(-99, 99), rng.choice([None, True, 1.5])][kind]
    items = [value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return items if kind == 3 else {noise(rng, 4): item for item in items}


def document(rng):
    data = {"first": value(rng), "inner": {"whole": value(rng)}}
    data = rng.choice([data, [data, data], [1, data], [None, [data]]])
    return data, json.dumps(data, indent=rng.choice([None, 2]), ensure_ascii=rng.random() < 0.5)


def test_a_wrapped_value_is_found_intact():
    rng = random.Random(1)
    for _ in range(1000):
        data, text = document(rng)
        assert find_json(rng.choice(WRAPPERS).format(text)) == data


def test_no_cut_off_value_is_found():
    rng = random.Random(2)
    for _ in range(300):
        _, text = document(rng)
        for end in rng.sample(range(1, len(text)), 10):
            wrapper = rng.choice([*WRAPPERS, "Here: {}", "```json\n{}"])
            with pytest.raises(NotJson):
                find_json(wrapper.format(text[:end]))


def test_whatever_is_found_in_noise_is_really_there():
    rng, found = random.Random(3), 0
    for _ in range(4000):
        text = noise(rng, 10)
        try:
            data = find_json(text)
        except NotJson:
            continue
        found += 1
        assert any(
            reads_as(text[start:end], data) for start in range(len(text)) for end in range(len(text) + 1)
        )
    assert found > 100


def reads_as(text, data):
    try:
        return json.loads(text) == data
    except ValueError:
        return False


@pytest.mark.parametrize("unit", ["{", "[", '{"a":', '["\\"', "`", " "])
def test_a_megabyte_of_openings_is_refused(unit):
    with pytest.raises(NotJson):
        find_json(unit * (1_000_000 // len(unit)))
