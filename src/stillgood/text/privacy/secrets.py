"""Keys, tokens and passwords."""

import re

from stillgood.text.privacy.spans import Span, in_order, plain

# What it is, the literal text that starts it, and the rest. A pattern runs only where its start is seen.
_PREFIXED = (
    ("an API key", ("sk-",), r"(?=[\w-]{0,40}?(?:[A-Z\d]|[a-z]{20}))[\w-]{20,}+"),
    ("an API key", ("sk_live_", "sk_test_", "rk_live_", "whsec_", "gsk_", "xai-", "pplx-"), r"[^\W_]{16,}+"),
    ("an AWS access key", ("AKIA", "ASIA"), r"[A-Z\d]{16}\b"),
    ("a Google key", ("AIza", "GOCSPX-", "ya29."), r"[\w-]{28,}+"),
    ("a GitHub token", ("ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_"), r"\w{20,}+"),
    ("a GitLab token", ("glpat-",), r"[\w-]{20,}+"),
    ("a Slack token", ("xox",), r"[abeprs]-[\w-]{10,}+"),
    ("a Slack webhook", ("hooks.slack.com/services/",), r"[\w/]{20,}+"),
    ("an access token", ("hf_", "npm_"), r"[^\W_]{30,}+"),
    ("a PyPI token", ("pypi-AgE",), r"[\w-]{40,}+"),
    ("a SendGrid key", ("SG.",), r"[\w-]{20,24}+\.[\w-]{40,}+"),
    ("a JSON web token", ("eyJ",), r"[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"),
)
_STARTS = tuple((start, title, rest) for title, starts, rest in _PREFIXED for start in starts)
_WITHOUT_UNDERSCORE = tuple(each for each in _STARTS if "_" not in each[0])
_PRIVATE_KEY = (
    r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:\s*+(?:[\w+/=]{16,}+|[\w-]{1,20}: .*+|[\w+/=.]++(?=\s*+-----)))*+(?:\s*+-----END [A-Z ]{0,40}-----)?"
)
_ASSIGNED = r"""["'*`]{0,3}+(?:[ \t]{0,3}+[:=]| is:?)[ \t*]{0,4}+["'`]?"""
_KEY = r"([\w+/.~-]{16,}+=*+)(?![(\[])"
# What it is, a word that must be in the text, and a pattern whose group is the secret.
_LABELLED = (
    ("a password", "passw", rf"""passw(?:or)?d{_ASSIGNED}([^\s"'`,;]{{6,}}+)"""),
    ("a key", "key", rf"(?:api|access|secret|private|account|license)[ _-]?key{_ASSIGNED}{_KEY}"),
    ("a secret", "secret", rf"secret{_ASSIGNED}{_KEY}"),
    ("a token", "token", rf"(?<!page_)(?<!page)token{_ASSIGNED}{_KEY}"),
    ("a bearer token", "bearer ", rf"bearer {_KEY}"),
    ("a password", "authorization", r"authorization\W{1,4}basic ([\w+/]{8,}+=*+)"),
    ("a password in a URL", "://", r"://[^\s/:@]{0,64}+:([^\s/@]{3,128}+)@"),
)
_PLACEHOLDER = r"(?i)^[<\[{$%*]|your|xxxx|\*\*\*|\.\.\.|redacted|placeholder|^pass(?:word)?$|environ|getenv"
_ANY_KEY = (
    r"(?i)(?:sk-)?(?:any(?:thing)?|not?[-_ ]?(?:key[-_ ]?)?(?:needed|required|used)|lm-?studio|placeholder"
    r"|password|required|(?:dummy|fake|test|api|no|none|empty|unused)(?:[-_ ]?(?:api[-_ ]?)?(?:key|token))?)"
)


def is_a_placeholder(value: str) -> bool:
    """Whether a value that is given as a key or a password only stands for one."""
    return bool(re.fullmatch(_ANY_KEY, value) or re.match(r"(?i)<.*>$|\[.*\]$|\$\{|your[-_ ]|(.)\1+$", value))


def find_secrets(text: str) -> list[Span]:
    text = plain(text)
    spans = [
        Span("secret", *match.span(), title)
        for start, title, rest in (_STARTS if "_" in text else _WITHOUT_UNDERSCORE)
        if start in text
        for match in re.finditer(rf"(?a){re.escape(start)}(?<![\w-]{re.escape(start)}){rest}", text)
        if "your" not in match[0][:20].lower()
    ]
    if "-----BEGIN" in text:
        spans += [Span("secret", *match.span(), "a private key") for match in re.finditer(_PRIVATE_KEY, text)]
    lower = text.lower()
    for title, word, pattern in _LABELLED:
        if word in lower:
            for match in re.finditer(f"(?ai){pattern}", text):
                value = match[1].rstrip(".)}]")
                if not re.search(_PLACEHOLDER, value) and (word == "://" or _looks_made_up(value)):
                    spans.append(Span("secret", match.start(1), match.start(1) + len(value), title))
    return in_order(spans)


def _looks_made_up(value: str) -> bool:
    """Unlike "required" in "password: required", or a name in code."""
    if re.fullmatch(r"\d++-[a-z]++|\d++-\d++|[\w.]++[(\[].*", value):
        return False
    return bool(re.search(r"\d|[!@#$%^&+=]\w|[a-z]{20}", value))
