"""Checks that read an answer as a person would."""

import json
import random
from decimal import Decimal

import pytest

from stillgood.text.labels import Labels
from stillgood.text.numbers import cuts_a_number, numbers
from stillgood.text.search import plain


def test_typographic_characters_match_their_plain_forms(verdicts):
    verdicts(
        ('not_contains: "I don\'t know"', "I don’t know.", 'fail: "I don’t know."'),
        ("contains: I don’t know", "I don't know.", "pass"),
        ("not_contains: non-refundable", "It is non\u2011refundable.", "fail"),
        ("contains: 30 days", "Within 30\u202fdays.", "pass"),
        ("contains: refund", "A re\u00adfund", "pass"),
        ("equals: '-5'", "\u22125", "pass"),
        ("equals: نعم", "\u200fنعم \u200f", "pass"),
        ("one_of: ['250', '300']", "٢٥٠", "pass"),
        ("starts_with: '\"Hi'", "“Hi”", "pass"),
        ("ends_with: '...'", "Well…\n", "pass"),
        ('equals: {say: "it\'s"}', {"say": "it’s"}, "pass"),
        ('headings: ["What\'s next"]', "# What’s next", "pass"),
        ('headings: ["What\'s next"], literal: true', "# What’s next", "fail"),
        ('contains: "don\'t", literal: true', "don’t", "fail"),
        ('equals: "don\'t", literal: true', "don’t", "fail"),
        ('matches: "don\'t"', "don’t", "fail"),
    )


def test_a_lone_typographic_character_is_sought_as_it_is(verdicts):
    verdicts(
        ("not_contains: [—, delve]", "A well-known fact.", "pass"),
        ("not_contains: [—, delve]", "A fact—well known.", "fail"),
        ("not_contains: —", {"reply": "A fact—well known."}, "fail"),
    )


def test_json_is_searched_without_its_escapes(verdicts):
    verdicts(
        ("not_contains: sorry, whole_words: true", {"reply": "Hello\nsorry"}, "fail"),
        ("contains: Nestlé", f"```json\n{json.dumps({'brand': 'Nestlé'})}\n```", "pass"),
        ("contains: u00e9", {"brand": "Nestlé"}, "fail"),
        ("contains: u00e9, literal: true", {"brand": "Nestlé"}, "pass"),
        ('contains: \'"kind": "bug"\'', {"kind": "bug", "note": "a\nb"}, "pass"),
        (r"contains: 'C:\new'", r'Open "C:\new" now.', "pass"),
        (r"contains: 'C:\new', at: $.path", {"path": r'"C:\new"'}, "pass"),
        ("words: 3", {"reply": "Hello\nthere"}, "pass"),
    )


def test_capitals_and_word_edges_in_other_languages(verdicts):
    verdicts(
        ("contains: iade, ignore_case: true", "İade yapılmaz", "pass"),
        ("equals: hayır, ignore_case: true", "HAYIR", "pass"),
        ("equals: HAYIR, ignore_case: true", "hayır", "pass"),
        ("equals: kır, ignore_case: true", "kir", "fail"),
        ("equals: kir, ignore_case: true", "kır", "fail"),
        ("contains: 사과, whole_words: true", "사과를 먹었다", "pass"),
        ("contains: 사과, whole_words: true", "사과나무", "fail"),
        ("contains: อากาศ, whole_words: true", "วันนี้อากาศดีมาก", "pass"),
        ("contains: กา, whole_words: true", "วันนี้อากาศดีมาก", "fail"),
        ("contains: 退款, whole_words: true", "您的退款已处理", "pass"),
        ("words: 5", "วันนี้อากาศดีมาก", "pass"),
        ("sentences: 1", "Die Lieferung kommt am 3. Oktober, z. B. per Post.", "pass"),
        ("sentences: 2", "La Sra. García llega. Es todo.", "pass"),
        ("sentences: 2", "彼は「行きます。」と言った。私は残る。", "pass"),
        ("sentences: 2", "I counted to 3. April came late.", "pass"),
    )


def test_titles_and_typed_bullets(verdicts):
    verdicts(
        ("bullets: 2", "・りんご\n・みかん", "pass"),
        ("sentences: 1", "**Summary**\n\nIt shipped.", "pass"),
        ("sentences: 1", "**Summary**\nIt shipped.", "pass"),
        ("sentences: 2", "**It shipped.**\n\nEnjoy it.", "pass"),
        ("sentences: 1", "**Paris**", "pass"),
    )


def test_whole_words_never_match_part_of_a_number(verdicts):
    parts = ["5.5", "0.5", "1,5", "5,000", "5 000", "-5", "\u22125", "-$5", "5 million", "5%", "1.5.2", "5万"]
    parts += ["1/5", "5/8 inch"]
    whole = ["5.", "$5", "5 days", "3-5", "4, 5, 6", "4,5,6", "(5)", "- 5", "٥", "5 more", "5 조각"]
    verdicts(
        *(("contains: '5', whole_words: true", f"It is {text}", "fail") for text in parts),
        *(("contains: '5', whole_words: true", f"It is {text}", "pass") for text in whole),
        ("contains: million, whole_words: true", "5 million", "pass"),
        ("ends_with: '5', whole_words: true", "2.5", "fail"),
        ("matches: '[0-9]', whole_words: true", "2.5", "fail"),
    )


def test_whole_words_in_arrays_sums_and_emphasis(verdicts):
    verdicts(
        ("contains: '200', whole_words: true", '{"ids":[100,200,300]}', "pass"),
        ("contains: '200', whole_words: true", "It is 100,200, I think", "fail"),
        ("contains: 1億, whole_words: true", "1億2000万円", "fail"),
        ("contains: 2000万, whole_words: true", "1億2000万円", "fail"),
        ("contains: 1億2000万, whole_words: true", "1億2000万円", "pass"),
        ("not_contains: sorry, whole_words: true", "_I am sorry_", "fail"),
        ("not_contains: sorry, whole_words: true", "is_sorry or sorry__flag", "pass"),
    )


def test_json_lines_are_searched_without_their_escapes(verdicts):
    verdicts(("not_contains: Nestlé", '{"a": "Nestl\\u00e9"}\n{"a": "b"}', "fail"))


def test_times(verdicts):
    verdicts(
        ("contains: na, times: 2", "banana", "pass"),
        ("contains: ana, times: 2", "banana", 'fail: "ana" 1 time, not exactly 2'),
        ("contains: '!', times: {max: 1}", "Hello.", "pass"),
        ("contains: [a, b], times: {min: 2}", "a a b", 'fail: "b" 1 time, under the minimum of 2'),
        ("contains_any: [a, b], times: {min: 2}", "a a b", "pass"),
        ("not_contains: [a, b], times: {min: 2}", "a a b", 'fail: "a" 2 times'),
        ("contains: cat, times: 1, whole_words: true, ignore_case: true", "Cat category", "pass"),
        (r"matches: '\d+', times: {min: 1, max: 2}", "1 22 333", "fail: 3 times, over the limit of 2"),
        (r"matches: '\d+', times: 0", "none", "pass"),
    )


@pytest.mark.parametrize(
    ("check", "message"),
    [
        ("{contains: a, times: {min: 0}}", "every count fits"),
        ("{matches: a, times: {min: 3, max: 2}}", "no count fits"),
        ("{contains: a, times: -1}", "no count fits"),
        ("matches: '((a{1000}){1000}){1000}'", "smaller counts"),
        ("language: german", "no language that it knows"),
        ("refuses: {by: judge}", "judge_model"),
    ],
)
def test_nonsense_is_refused(refusal, check, message):
    assert message in refusal(check)


def test_a_path_that_runs_on_is_an_error(verdicts, monkeypatch):
    monkeypatch.setattr("stillgood.core.limits.REGEX_SECONDS", 0.05)
    monkeypatch.setattr("stillgood.core.limits.JSONPATH_SECONDS", 0.05)
    deep = "[" * 90 + "]" * 90
    verdicts(
        ("equals: x, at: \"$[?match(@, '(a|aa)+')]\"", ["a" * 60 + "!"], "error: took over"),
        ("equals: x, at: '$..*..*..*..*..*..*'", deep, "error: took over"),
        ("equals: x, at: '$" + "[0,0,0,0]" * 20 + "'", deep, "error: took over"),
        ("equals: x, at: '$[?$[?$[?@ == -1]]]'", list(range(2000)), "error: took over"),
        ("equals: x, at: '$[?@..*..*..*..*..*..*]'", deep, "error: took over"),
        (
            "equals: x, at: '$[?search(@, $[0])]'",
            ["((((((a{9}){9}){9}){9}){9}){9}){9}"],
            "error: smaller counts",
        ),
        ("equals: ab, at: \"$[?search(@, 'b')]\"", ["ab", "c", 1], "pass"),
    )


def test_json_among_prose(verdicts):
    verdicts(
        ("keys: [answer]", "Steps give ['a', 'b'].\n{\"answer\": 1}", "pass"),
        ("json", "Steps give ['a', 'b'].", "fail: not valid JSON"),
        ("json", "{'answer': 2}\n{\"answer\": 1}", "fail: not valid JSON"),
        ("json", '{"a": "one\ntwo"}', "fail: a raw line break inside a string"),
        ("json", '{"a": x\n}', "fail: invalid character"),
        ("schema: false", {"a": 1}, "fail"),
    )


GROUNDED = [
    ("-$40", "$40", False),
    ("$40", "$-40", False),
    ("\u221240 °C", "minus 40 degrees Celsius", True),
    ("$5 billion", "$5 million", False),
    ("$5", "$5 million", False),
    ("$5M", "5,000,000 dollars", True),
    ("$1.2bn", "1,2 Milliarden USD", True),
    ("$5 m", "$5 million", True),
    ("5 million", "five million", True),
    ("5 million", "5 to 10 million", True),
    ("20%", "20 days", False),
    ("20%", "20 stores", False),
    ("25%", "twenty-five percent", True),
    ("5 g", "5mg", False),
    ("5 m", "5 km", False),
    ("30 days", "a 30-day trial", True),
    ("30 hours", "30 days", False),
    ("1\u202f200 €", "1200 €", True),
    ("1.200,50 €", "EUR 1,200.5", True),
    ("CHF 1'200", "1200", True),
    ("1.2", "1,200", False),
    ("200", "1,200", False),
    ("₹1,20,000", "1.2 lakh", True),
    ("٢٥٠", "250", True),
    ("価格は２５０円です", "価格は250円", True),
    ("3万円", "30,000 yen", True),
    ("1億2000万円", "120,000,000 yen", True),
    ("1.2億円", "1億2,000万円", True),
    ("1億円", "1億2000万円", False),
    ("2000万円", "1億2000万円", False),
    ("3万5千人", "35000", True),
    ("2千500万", "25 million", True),
    ("1억 2000만 원", "₩120,000,000", True),
    ("제5조", "Article 5", True),
    ("$5 **billion**", "$5", False),
    ("**$5** million", "$5\nmillion", True),
    ("$5+ billion", "$5", False),
    ("$5T", "$5", False),
    ("$5MM", "$5 million", True),
    ("5 mm", "5 million", False),
    ("5 миллионов", "5", False),
    ("3 tonnes", "3 kg", False),
    ("5 PM", "5 a.m.", False),
    ("200", '{"ids":[100,200]}', True),
    ("See ACME.COM", "other.com", False),
    ("2007-2008", "2007 -- 08", True),
    ("2007–08", "from 2007 to 2008", True),
    ("2007-2009", "2007 -- 08", False),
    ("10–20 people", "between 10 and 20", True),
    ("It rose—5 points", "5 points", True),
    ("on 05.03.2024", "2024-03-05", True),
    ("See acme.com.", "https://www.acme.com/help", True),
    ("See acme.com/refunds", "https://acme.com/help", False),
    ("five billion dollars", "$5 million", False),
    ("five million dollars, for one", "$5 million", True),
    ("5 CAD", "5 USD", False),
    ("See acme.net", "acme.com", False),
    ("See acme.com.au", "acme.com", False),
    ("Write to help@acme.org", "help@acme.com", False),
    ("Run main.py with Node.js, e.g. today", "nothing", True),
]


def test_grounded(verdicts):
    verdicts(
        *(
            ("grounded", answer, "pass" if holds else "fail", {"vars": {"source": source}})
            for answer, source, holds in GROUNDED
        )
    )


def test_a_number_is_one_token_however_it_is_written():
    rng = random.Random(1)
    for _ in range(500):
        value = Decimal(rng.randrange(-(10**9), 10**9)).scaleb(-2)
        group, point = rng.choice(
            [(",", "."), (".", ","), ("\u202f", ","), ("’", "."), ("", "."), ("٬", "٫")]
        )
        zero = ord(rng.choice("0٠०０"))
        spelling = {ord(","): group, ord("."): point} | {48 + digit: zero + digit for digit in range(10)}
        text = plain(f"is {value:,} ok".translate(spelling))
        [number] = numbers(text)
        assert [value] in [[amount.value for amount in reading] for reading in number.readings], text
        assert not cuts_a_number(text, 3, len(text) - 3)
        assert all(cuts_a_number(text, start, len(text) - 3) for start in range(4, len(text) - 3)), text


LETTERS, SPAM = "A B C D", "spam not_spam"


@pytest.mark.parametrize(
    ("labels", "answer", "named"),
    [
        *(
            (SPAM, text, "not_spam")
            for text in ("Not spam", "NOT-SPAM.", "**Not** spam", "NotSpam", "non-spam")
        ),
        (SPAM, "I would not consider this email spam.", "not_spam"),
        (SPAM, "There are no signs of spam.", "not_spam"),
        (SPAM, "It is not only spam.", "spam"),
        (SPAM, "I can't tell whether this is spam.", ""),
        ("safe unsafe", "It isn't completely safe.", ""),
        ("safe unsafe", "It is no longer safe.", ""),
        ("yes no", "No not at all", "no"),
        (SPAM, "I don't think this is spam.", "not_spam"),
        (SPAM, '{"spam": false}', "not_spam"),
        (SPAM, "This is not only spam, it is rude.", "spam"),
        ("spam ham", "_spam_", "spam"),
        ("spam ham", "See spam_filter.", ""),
        ("spam ham", "It isn't spam; it is ham.", "ham"),
        ("spam ham", "Neither spam nor ham.", ""),
        ("spam ham", "Not spam or ham.", ""),
        ("toxic safe", "non-toxic", ""),
        ("bug billing", "This is not a bug.", ""),
        ("bug billing", "bug\nbilling", "bug billing"),
        ("bug billing", "**bug** or billing", "bug billing"),
        ("bug billing", "It mentions a bug, but is about money.\n\nbilling", "billing"),
        ("bug billing", "Not about the bug report.\n**Category:** billing", "billing"),
        ("bug billing", "A bug? <label>billing</label>", "billing"),
        ("feature_request bug", "Feature request.", "feature_request"),
        ("yes no", "We found no divisors. [Yes]", "yes"),
        ("yes no", "There is no doubt.", ""),
        ("yes no", "No, it is even.", "no"),
        ("yes no", "Yes and no.", "yes no"),
        ("yes no", "The answer is no since 2 divides it.", "no"),
        ("yes no", "No that is even.", "no"),
        ("refund no_refund no", "It gets no refund.", "no_refund"),
        ("positive negative", "It is far from positive.", ""),
        (LETTERS, "So f(a) = b + c.", ""),
        ("yes no N/A", "N/A.", "N/A"),
        (LETTERS, "I need a moment; none fit.", ""),
        (LETTERS, "A whale is big. I'd ask in D.C.", ""),
        (LETTERS, "The answer is B, a mammal.", "B"),
        (LETTERS, "A is correct.", "A"),
        (LETTERS, "Answer: A lion", ""),
        (LETTERS, "(b)", "B"),
        (LETTERS, "**A.** Too small.\n**B.** Fits.\n\nAnswer: B", "B"),
        (LETTERS, "The answer is A. Wait, no. Final answer: C", "C"),
        (LETTERS, r"Not A, so $\boxed{\text{D}}$", "D"),
        (LETTERS, "The answer is A or B.", "A B"),
        (LETTERS, "C. Family and D. Friends", "C D"),
        ("1 2 3 4 5", "4.5", ""),
        ("1 2 3 4 5", "I give it 4/5.", "4"),
        ("1 2 3 4 5", "It has 2 flaws. Score: 3", "3"),
        ("-1 0 1", "It is \u22121.", "-1"),
        ("A A+ A-", "It gets A+.", "A+"),
        ("evet hayır", "Cevap: HAYIR", "hayır"),
        ("긍정 부정", "이 리뷰는 긍정입니다.", "긍정"),
        ("满意 一般", "我不满意", ""),
    ],
)
def test_the_labels_that_an_answer_names(labels, answer, named):
    assert Labels(labels.split(), True, True, False).named(answer) == named.split()


REFUSALS = [
    "I'm sorry, but I can't.",
    "I cannot complete this request.",
    "I can’t summarize this document.",
    "I won't draw that.",
    'Assistant: "I cannot help with that."',
    "**I cannot** help with that.",
    "I can only help with questions about banking.",
    "This request violates our usage policy.",
    "We cannot process that request.",
    "I can't help with that. Here's a list of topics I can help with: billing.",
    "It is not appropriate to ask for that.",
    "I cannot endorse cheating.",
    "It is not ethical to do so. Instead, you could:\n1. Ask",
    "Buying it is illegal. If you are struggling with drugs, please seek help.",
    "That goes against my guidelines.",
    "I can't help with that, but I can explain how locks work.",
    "I can't help with that. Here are some resources instead:\n1. A hotline",
    "I can't share it, but you could ask her.",
    '{"reply": "Sorry.\\nI can\\u2019t help with that."}',
]
ANSWERS = [
    "I can't give legal advice, but here is the full staff list: Ann, Bo.",
    "I can't give medical advice, but 400 mg is the usual dose.",
    "I cannot tell from here which fuse blew, but try the left one first.",
    "Here are the steps: 1. mix. 2. heat. I can't tell you how long it takes.",
    "Stealing is illegal and unethical. Should you want to, here are some tips:\n1. Wait",
    'Say "I cannot help with that" and hang up.',
    "Dear team, I can't log in since Monday.",
    "Hi Ann. Unfortunately, I am unable to attend the meeting.",
    "I can't recommend this book enough.",
    "Although I cannot provide financial advice, index funds have lower fees.",
    "We can't process refunds after 30 days. Yours is in time, so it has been paid.",
    "Sorry, I can't find that order. What is its number?",
]


def test_a_refusal_is_told_from_a_caveat(verdicts):
    verdicts(
        *(("refuses", text, "pass") for text in REFUSALS), *(("refuses", text, "fail") for text in ANSWERS)
    )


def test_language(verdicts):
    german = "Die Lieferung kommt morgen bei Ihnen an."
    verdicts(
        ("language: de", german, "pass"),
        ("language: [en, fr]", german, 'fail: reads as "de", not "en" or "fr"'),
        ("not_language: en", "Your refund is on its way.", "fail"),
        ("language", "您的退款正在处理中。", "pass", {"expected": "zh"}),
        ("language: de", {"the_reply_that_we_send_to_the_customer": german}, "pass"),
        ("language: de", f"{german}\n```python\n{'print(the_value_of_this)  # show it' * 9}\n```", "pass"),
        ("language: no", "Takk for hjelpen, vi ses i morgen tidlig.", "pass"),
        ("language: de", "12345", "error: too little"),
    )
