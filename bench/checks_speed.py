"""CPU time of each check on a 100-byte and a 1 MB answer, and on 1 MB built to be slow.

python bench/checks_speed.py [--hard]
"""

import json
import random
import sys
import time
from pathlib import Path

from stillgood import checks
from stillgood.checks.plan import CheckPlan
from stillgood.core.case import Case
from stillgood.core.chat import Output, Usage
from stillgood.store.files import Folder
from stillgood.text.privacy import mask

MEGABYTE = 1_000_000
SENTENCE = "The customer was billed twice, e.g. $30 on May 4. "
SCHEMA = {"type": "object", "required": ["summary"], "properties": {"summary": {"type": "string"}}}
CASE = Case(vars={"ticket": SENTENCE}, expected="billing")
FIVE = [
    checks.Schema(SCHEMA),
    checks.Contains("billing"),
    ~checks.Contains("great job"),
    checks.Matches(r"\$\d+"),
    checks.Words(max=MEGABYTE),
]
ON_JSON = [
    *FIVE,
    checks.Equals("billing", at="$.label", name="equals at"),
    checks.Contains("a", at="$.tags[*]", name="contains at [*]"),
    checks.OneOf(["bug", "billing"]),
    checks.Json(),
    checks.Keys(["summary"]),
    checks.Items(min=1, at="$.tags"),
    checks.Expr("json.label == expected"),
    checks.Python(lambda output: "billing" in output),
]
ON_MARKDOWN = [
    checks.ContainsAny(["sorry", "twice"], ignore_case=True, whole_words=True),
    checks.StartsWith("#"),
    checks.EndsWith("."),
    checks.Label(["bug", "billing"]),
    checks.Sentences(min=1),
    checks.Chars(min=1),
    checks.Bullets(min=1),
    checks.ReadingGrade(12),
    checks.Headings(["Billing"]),
    checks.Words(min=1, section="Billing", name="words in section"),
    checks.Tokens(100),
    checks.Seconds(1),
    checks.Usd(1),
    checks.NoPii(),
    checks.NoSecrets(),
    checks.Grounded(),
    ~checks.Refuses(),
]
HARD = [
    "{",
    "[",
    "[]",
    '{"a":1} ',
    '["\\"',
    "```\n",
    " ",
    "a",
    "a@",
    "a@b.",
    "1",
    "1 ",
    "1.",
    "4111 ",
    "(1",
    "- ",
]
HARD += [
    "- a\n",
    "# a\n",
    "> ",
    "*a",
    "<",
    "sk-",
    "eyJ",
    "password:",
    "://a:",
    "http://a)",
    "+4412345678, ",
    "123456789, ",
    "0###-#####,",
    "00## ### ####, ",
    "+## ## #### #### #### #### ##,",
    "# ",
    "_",
]


class InlineCaller:
    async def run_user_code(self, function):
        return function()


def applying(some):
    """Nothing here waits, so one step of the coroutine gives the verdicts with no event loop to time."""
    ready = CheckPlan(some, checks.Setup(Folder(Path())), from_model=True).for_case(CASE)

    def apply(text):
        try:
            ready.apply(Output(text, usage=Usage(9, 9), usd=0.1, seconds=0.1), [], InlineCaller()).send(None)
        except StopIteration as done:
            return done.value

    return apply


def seconds(work, text, repeats):
    start = time.process_time()
    for _ in range(repeats):
        work(text)
    return (time.process_time() - start) / repeats


def as_json(size):
    return json.dumps(
        {"label": "billing", "tags": ["a"], "summary": SENTENCE * max(1, size // len(SENTENCE))}
    )


def as_markdown(size):
    return "# Billing\n\n" + f"{SENTENCE * 2}\n\n- Refund it.\n\n" * max(1, size // 115)


def repeated(unit, size):
    """Each `#` but a heading's is a random digit, since repeated numbers are remembered."""
    digit = random.Random(0).randrange
    text = unit * (size // len(unit))
    return text if "a" in unit else "".join(str(digit(10)) if char == "#" else char for char in text)


def main():
    hard = "--hard" in sys.argv
    table = [("all five of the first", applying(FIVE), as_json), ("mask", mask, as_markdown)]
    table += [(check.name or check.typed_key, applying([check]), as_json) for check in ON_JSON]
    table += [(check.name or check.typed_key, applying([check]), as_markdown) for check in ON_MARKDOWN]
    print(f"{'':<24}{'100 B, µs':>10}{'1 MB, ms':>10}{'hardest 1 MB, ms' * hard:>18}")
    for place, (title, work, make) in enumerate(table):
        large = (
            MEGABYTE + 200 * place
        )  # What was found in a long text is remembered, so no two rows share one.
        small = min(seconds(work, make(100), 200) for _ in range(5))
        line = f"{title:<24}{small * 1e6:>10.1f}{seconds(work, make(large), 1) * 1e3:>10.1f}"
        if hard:
            # A small trial picks the slowest shape, which alone is run at full size.
            unit = max(HARD, key=lambda unit: seconds(work, repeated(unit, 10_000), 1))
            line += f"{seconds(work, repeated(unit, large), 1) * 1e3:>18.1f}  {unit!r}"
        print(line, flush=True)


if __name__ == "__main__":
    main()
