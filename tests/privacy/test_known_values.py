import json
import random
from urllib.parse import quote, quote_plus

import pytest
from support.server import Reply, chat
from support.suites import cases, chat_suite

from stillgood import expect
from stillgood.text.privacy import find_private, keys, learn_variables, mask, private_values

CARD = "4539 1488 0343 6467"
RANDOM = "9f8e7d6c5b4a39281706"


@pytest.mark.parametrize(
    ("name", "value", "is_key"),
    [
        ("AZURE_OPENAI_API_KEY", RANDOM, True),
        ("STRIPE_KEY", RANDOM, True),
        ("dbPassword", "hunter22", True),
        ("SORT_KEY", RANDOM, False),
        ("FEATURE_KEY", "new-checkout-2024", False),
        ("TOKENIZER", "cl100k_base", False),
        ("MAX_TOKENS", "12345678", False),
        ("SKIP_AUTH", "in-development", False),
        ("POSTGRES_PASSWORD", "postgres", False),
        ("OPENAI_API_KEY", "sk-no-key-required", False),
        ("GOOGLE_APPLICATION_CREDENTIALS", "/home/me/key-1.json", False),
        ("PWD", "C:/work/project-1", False),
    ],
)
def test_which_variables_are_keys(name, value, is_key):
    learn_variables({name: value})
    assert keys.hide(f"({value})") == ("([hidden])" if is_key else f"({value})")


@pytest.mark.parametrize("header", ["X-Team", "X-Routing-Key", "Idempotency-Key"])
@pytest.mark.parametrize("value", ["payments", RANDOM])
def test_a_harmless_value_changes_no_verdict(project, server, header, value):
    server.script = f"Ask {value}."
    checks = [{"contains": "Ask {{ input }}"}, "no_secrets", {"golden": "expected"}]
    chat_suite(
        project, server, [{"id": "a", "vars": {"input": value}}], checks, {"headers": {header: "${env:X}"}}
    )
    assert [project.run(*args, env={"X": value}).code for args in (["--update"], [])] == [0, 0]


def test_a_key_of_digits_breaks_no_json():
    keys.add("12345678")
    hidden = keys.hide_in_file(b'{"usd": 0.0123456789, "say": "a \\" 12345678"}', is_json=True)
    assert json.loads(hidden) == {"usd": 0.0123456789, "say": 'a " [hidden]'}


def test_sealed_text_comes_back_whole_and_only_with_its_keys():
    rng, values = random.Random(1), ['a"b\\c/d 1234', "prefix-0001", "prefix-0001-longer", "pässwörd-1"]
    for value in values:
        keys.add(value)
    for number in range(300):
        text = "".join(rng.choices([*values, *map(quote, values), "\0", "x"], k=6)) + values[1]
        content, salt = json.dumps(text, ensure_ascii=False).encode(), bytes([number % 256])
        sealed = keys.seal(content, salt)
        assert not keys.are_in(sealed) and keys.unseal(sealed, salt) == content
        assert type(keys)().unseal(sealed, salt) is None


def test_a_columns_value_is_masked_wherever_it_recurs():
    private_values.add_columns(
        {"user": {"Phone No": 4158675309}, "ssn": "536-90-4399", "order": "7775551234"}
    )
    text = "id_4158675309 电话536904399, not 7775551234 or 41586753091"
    assert mask(text) == "id_[phone] 电话[ssn], not 7775551234 or 41586753091"


@pytest.mark.parametrize(
    "written",
    [
        "ann%40corp.io",
        "ann%2540corp.io",
        "ann\\u0040corp.io",
        "ann&#64;corp.io",
        "ann\\@corp.io",
        "ann＠corp.io",
        quote(CARD),
        quote_plus(CARD),
        "%2B44%2020%207946%200958",
    ],
)
def test_escaped_forms_are_caught_and_masked(written):
    text = f"See https://example.com/?to={written}&a=%20 now"
    with pytest.raises(AssertionError, match="no_pii: the answer holds"):
        expect(text).no_pii()
    (span,) = find_private(text)
    assert text[span.start : span.end] == written


def test_a_value_is_allowed_however_it_is_escaped():
    expect("mailto:help%40corp.io").no_pii(allow="help@corp.io")


def test_a_fraction_is_no_phone_number():
    expect("The share is 23/63 (0.365079365079), or (0.4155550132).").no_pii()


@pytest.mark.parametrize("at", ["$.user.phone", "$..phone", "$.phones[*]", "$['Mobile number']"])
def test_a_fields_name_says_what_its_value_is(at):
    number = "4158675309"
    answer = {"user": {"phone": number}, "phones": [number], "Mobile number": number, "order": number}
    expect(answer).no_pii(at="$.order")
    with pytest.raises(AssertionError, match="a phone number"):
        expect(answer).no_pii(at=at)


@pytest.mark.parametrize(
    ("words", "args", "reason"),
    [
        (f"Your card is {CARD}.", {}, "an earlier turn holds a card number"),
        ("One moment.", {"phone": 4158675309}, "the call to find holds a phone number"),
        ("One moment.", {}, ""),
    ],
)
def test_all_that_an_agent_gave_out_is_read(project, server, words, args, reason):
    call = {"id": "1", "type": "function", "function": {"name": "find", "arguments": json.dumps(args)}}
    first = chat(words, "tool_calls", tool_calls=[call])
    server.script = lambda request: "Done." if request.body["messages"][-1]["role"] == "tool" else first
    example = [{"role": "user", "content": "Who?"}, {"role": "assistant", "content": "bob@corp.io"}]
    messages = [*example, {"role": "user", "content": "{{ input }}"}]
    keys = {"messages": messages, "tools": [{"name": "find"}], "mocks": {"find": "ann@corp.io"}}
    chat_suite(project, server, cases("a"), ["no_pii"], **keys)
    (verdict,) = (each for each in project.run().verdicts if each["name"] == "no_pii")
    assert verdict["outcome"] == ("fail" if reason else "pass") and verdict["reason"].startswith(reason)


def test_a_chains_earlier_steps_are_not_its_answer(project, server):
    server.script = lambda request: "ann@corp.io" if request.prompt == "a" else "Sent."
    project.write("one.md", "{{ input }}")
    project.write("two.md", "Write to {{ find.output }}")
    chain = [{"name": "find", "prompt": "one.md"}, {"name": "send", "prompt": "two.md"}]
    project.suite(model=server.model, chain=chain, cases=cases("a"), checks=["no_pii"])
    assert project.run().code == 0


def test_an_endpoint_that_gives_away_its_own_token_is_caught(project, server):
    server.script = lambda request: Reply({"reply": f"It is {request.body['auth']['token']}"})
    http = {"url": server.url, "body": {"auth": {"token": "${env:X}"}}, "at": "$.reply"}
    project.suite(http=http, cases=cases("a"), checks=["no_secrets"])
    result = project.run(env={"X": "correct-horse"})
    assert result.code == 1 and "correct-horse" not in result.text + json.dumps(result.report)


@pytest.mark.parametrize("value", [CARD, "DE89 3704 0044 0532 0130 00", "078-05-1120"])
def test_a_golden_waits_until_its_private_value_is_allowed(project, value):
    def update(*checks):
        answer = json.dumps({"a": "fine", "b": value})
        case = {"id": "a", "vars": {"said": answer}}
        project.suite(output="{{ said }}", cases=[case], checks=[{"golden": "expected"}, *checks])
        return project.run("--update").code, (project.path / "expected").exists()

    assert update() == update({"no_pii": {"at": "$.a"}}) == (1, False)
    assert update({"no_pii": {"allow": value}}) == (0, True)


def test_a_baseline_keeps_a_case_whose_id_is_now_known_to_be_private(project):
    written = [{"id": "4158675309", "vars": {"said": "no"}}, {"id": "b", "vars": {"said": "yes"}}]
    project.suite(output="{{ said }}", cases=written, checks=[{"contains": "yes"}])
    assert project.cli("accept").code == 0
    assert project.run(env={"SUPPORT_PHONE": "4158675309"}).statuses["4158675309"] == "known_failing"


def test_a_card_allowed_in_one_field_lets_no_other_into_a_golden(project):
    checks = [{"golden": "expected"}, {"no_pii": {"allow": "4111 1111 1111 1111"}, "at": "$.a"}]
    answers = {"one": {"a": "4111 1111 1111 1111"}, "two": {"a": "4111 1111 1111 1111", "b": CARD}}
    rows = [{"id": name, "vars": {"response": json.dumps(answer)}} for name, answer in answers.items()]
    project.suite(output="{{ response }}", cases=rows, checks=checks)
    project.run("--update")
    assert [path.stem for path in project.path.glob("expected/*")] == ["one"]


def test_a_reason_holds_no_piece_of_a_private_value(project):
    checks = ["grounded", {"not_contains": "token", "ignore_case": True}]
    variables = {"q": "Hi", "response": f"Gruß… Token XyZ9aB8cD7, or {CARD}, in 12 days"}
    project.suite(output="{{ response }}", cases=[{"vars": variables}], checks=checks)
    result = project.run(env={"CI": "true", "APP_TOKEN": "XyZ9aB8cD7"})
    assert '"[card]" and "12 days"' in result.text and "Token [hidden]" in result.text
    assert "1488" not in result.text and "xyz9" not in result.text.lower()
