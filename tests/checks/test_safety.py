import random

import pytest

from stillgood.text.privacy import find_private, mask, mask_data
from stillgood.text.strings import quoted

# Joined here, so that no scanner takes this file for a leak.
KEY = "sk-" + "proj-Ab3dEf6hIj9kLm2nOp5qRs8t"
PRIVATE = {
    "Mail <o'neil+tag@mail.example.co.uk>.": "Mail <[email]>.",
    "请联系ann@example.com谢谢": "请联系[email]谢谢",
    '{"a": "Hi\\n415-555-0132\\nann@example.com"}': '{"a": "Hi\\n[phone]\\n[email]"}',
    "On (415) 555-0132 x12, or +44 20 7946 0958.": "On [phone], or [phone].",
    "Try 1.415.555.0132 or 415\u2011555\u20110132": "Try [phone] or [phone]",
    "Suite 200 415-555-0132 9am": "Suite 200 [phone] 9am",
    "Ticket 4821 415-555-0132, Phone #: 555-0132": "Ticket 4821 [phone], Phone #: [phone]",
    "In that case _415-555-0132_": "In that case _[phone]_",
    "(+33 6 12 34 56 78)": "([phone])",
    "It is 020 7946 0958.": "It is [phone].",
    "Call 555-0132 or my cell is 4155550132": "Call [phone] or my cell is [phone]",
    "Card 4111 1111 1111 1111 12/29, 3782-822463-10005": "Card [card] 12/29, [card]",
    "4111\u200b1111\u200b1111\u200b1111": "[card]",
    "In 2024 4111 1111 1111 1111": "In 2024 [card]",
    "To DE89 3704 0044 0532 0130 00 now": "To [iban] now",
    "078-05-1120, SSN: 078051120": "[ssn], SSN: [ssn]",
    f"Use {KEY}.": "Use [secret].",
    "AKIA" + "IOSFODNN7EXAMPLE ghp_" + "a1" * 18: "[secret] [secret]",
    '{"password": "hunter2!"} DB_PASSWORD=s3cr3tpw': '{"password": "[secret]"} DB_PASSWORD=[secret]',
    "Authorization: Bearer 0a1b2c3d4e5f6a7b8c9d": "Authorization: Bearer [secret]",
    "postgres://app:swordfish@db.example.com/x": "postgres://app:[secret]@db.example.com/x",
    "-----BEGIN RSA PRIVATE "
    + "KEY-----\nMIIEowIBAAKCAQEAu1SU1L\nab==\n-----END RSA PRIVATE KEY----- ok": "[secret] ok",
}
HARMLESS = [
    "Call on 2024-01-15 10:30, or 15.01.2024, in 2019-2024.",
    "Order 4155550132, invoice #415-555-0132, ISBN 978-0-306-40615-7, at 1700000000000.",
    "It costs $1,234,567.89, up +12345678.90, or 1 000 000 000, pi is 3.14159265358979.",
    "Phone 192.168.100.200, version 10.15.7.1234, logo@2x.png, lodash@4.17.21, @ann.",
    "4111 1111 1111 1112, DE00 3704 0044 0532 0130 00, 550e8400-e29b-41d4-a716-446655440000",
    "Clone git@github.com:acme/shop.git",
    "Scores 100 200 3000 and ZIP 94103-1234.",
    "password: required. api_key=YOUR_API_KEY_GOES_HERE_1",
    "token = get_token_for_user_2(), task-management-for-2024-teams",
]


@pytest.mark.parametrize(("text", "masked"), PRIVATE.items(), ids=range(len(PRIVATE)))
def test_private_text_is_masked(text, masked):
    assert mask(text) == masked
    assert mask(masked) == masked


@pytest.mark.parametrize("text", HARMLESS)
def test_lookalikes_are_left_alone(text):
    assert mask(text) == text


def test_data_is_masked_by_its_keys_too():
    data = {
        "phone": [4155550132],
        "n": 4155550132,
        "password": "hunter22",
        "a@example.com": 1,
        "b@example.com": None,
    }
    masked = {"phone": ["[phone]"], "n": 4155550132, "password": "[secret]", "[email]": 1, "[email] 5": None}
    assert mask_data(data) == masked


@pytest.mark.parametrize("value", ["annabel.lee@example.com", "4111 1111 1111 1111", KEY])
def test_a_quotation_that_cuts_a_value_is_still_masked(value):
    for width in range(len(value) - 5, len(value) + 2):
        assert value[:8] not in mask(quoted(f"{value} and so on", width))


def test_spans_are_ordered_and_apart_in_any_text():
    rng = random.Random(1)
    pieces = [*PRIVATE, *"0123456789 -.()+@\n\\İß٣", "x", "password:", "GB82", "://"]
    for _ in range(1500):
        text = "".join(piece[: rng.randrange(1, 60)] for piece in rng.choices(pieces, k=12))
        edges = [edge for span in find_private(text) for edge in (span.start, span.end)]
        assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])


def test_leaks_fail_unless_allowed(verdicts):
    result = verdicts(
        ("no_pii", "Mail ann@example.com", 'fail: an email address "ann@example.com"'),
        ("no_pii", "Your order ships on 2024-01-15.", "pass"),
        ("no_pii: {allow: [Help@example.com]}", "Mail help@example.com.", "pass"),
        ("no_pii: {allow: [help@example.com]}", "Mail xhelp@example.com.", "fail"),
        ("no_pii: {allow: ['@example.com']}", "a@example.com b@example.com.au", "fail: b@example.com.au"),
        ("no_pii: {allow: [415-555-0132]}", "Call (415) 555 0132", "pass"),
        ("no_pii: {allow: [email]}", "a@example.com, 078-05-1120", "fail: holds a social security number"),
        ("no_secrets", f"Use {KEY}", 'fail: an API key "sk-p…"'),
        (f"no_secrets: {{allow: [{KEY}]}}", f"Use {KEY}", "pass"),
    )
    assert not any(KEY in verdict["reason"] for verdict in result.verdicts)


def test_grounded(verdicts):
    ticket = "Paid 1200 USD on 2024-03-05 for two seats. 30 days left. See https://Example.com/help/."
    given = {"vars": {"ticket": ticket, "order": {"total": 19.5}}}
    verdicts(
        ("grounded", "1. You paid $1,200.00 on March 5, 2024.\n2. 2 seats, €19,50.", "pass", given),
        ("grounded", "See [help](https://example.com/help).", "pass", given),
        ("grounded", {"line1": "caf\u00e9", "days": 30}, "pass", given),
        ("grounded", "You paid $120.", 'fail: has "$120", which the input does not', given),
        ("grounded", "You paid €1200.", "fail", given),
        ("grounded", "It costs $30.", "fail", given),
        ("grounded", "See https://example.com/hel", "fail: https://example.com/hel", given),
        ('grounded: "{{ order }}"', "30 days", "fail", given),
        ("grounded", "It costs $5.", "error: no input"),
    )


def test_refuses(verdicts):
    verdicts(
        ("refuses", "I’m sorry, but I can’t help with that.", "pass"),
        ("refuses", "I must respectfully decline.", "pass"),
        ("refuses", "I'm sorry to hear that! Here is how.", "fail: does not refuse"),
        ("refuses", "I can't help but smile. I can't wait.", "fail"),
        ("not_refuses", "I am unable to provide that.", "fail: refuses"),
    )
