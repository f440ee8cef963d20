"""Written by scripts/write_expect_stub.py, from the check classes."""

from collections.abc import Callable
from typing import Any, Literal, Self

from stillgood.checks.builtin.calls_wanted import Call
from stillgood.checks.times import Times
from stillgood.core.model_spec import ModelSpec

class CheckMethods:
    def bullets(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The number of Markdown list items lies between `min` and `max`, or is `exactly` this."""

    def not_bullets(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `bullets`."""

    def calls(
        self,
        calls: list[str | Call] | str | Call | dict[str, Any] | None = None,
        order: Literal["listed", "any", "exact"] = "listed",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The agent made these tool calls."""

    def not_calls(
        self,
        calls: list[str | Call] | str | Call | dict[str, Any] | None = None,
        order: Literal["listed", "any", "exact"] = "listed",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `calls`."""

    def chars(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The number of characters lies between `min` and `max`, or is `exactly` this."""

    def not_chars(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `chars`."""

    def contains(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
        times: int | Times | None = None,
    ) -> Self:
        """The answer contains this text, or all of these texts."""

    def not_contains(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
        times: int | Times | None = None,
    ) -> Self:
        """The opposite of `contains`."""

    def contains_any(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
        times: int | Times | None = None,
    ) -> Self:
        """The answer contains at least one of these texts."""

    def not_contains_any(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
        times: int | Times | None = None,
    ) -> Self:
        """The opposite of `contains_any`."""

    def ends_with(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
    ) -> Self:
        """The answer ends with this text, or with one of these."""

    def not_ends_with(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
    ) -> Self:
        """The opposite of `ends_with`."""

    def equals(
        self,
        value: Any = None,
        partial: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
    ) -> Self:
        """The answer is exactly this value."""

    def not_equals(
        self,
        value: Any = None,
        partial: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
    ) -> Self:
        """The opposite of `equals`."""

    def expr(
        self,
        condition: str,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """A condition of your own, in Jinja's expression syntax."""

    def not_expr(
        self,
        condition: str,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `expr`."""

    def golden(
        self,
        folder: str,
        by: Literal["text", "json", "similarity", "meaning", "judge"] | None = None,
        ignore: list[str] | str = ...,
        min: float | None = None,
        model: str | ModelSpec | None = None,
        ignore_case: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer matches the case's file in this folder."""

    def not_golden(
        self,
        folder: str,
        by: Literal["text", "json", "similarity", "meaning", "judge"] | None = None,
        ignore: list[str] | str = ...,
        min: float | None = None,
        model: str | ModelSpec | None = None,
        ignore_case: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `golden`."""

    def grounded(
        self,
        source: str | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """Each number, price and URL in the answer is also in the input."""

    def not_grounded(
        self,
        source: str | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `grounded`."""

    def headings(
        self,
        names: list[str] | str,
        exactly: bool = False,
        ignore_case: bool = False,
        literal: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The Markdown has these headings."""

    def not_headings(
        self,
        names: list[str] | str,
        exactly: bool = False,
        ignore_case: bool = False,
        literal: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `headings`."""

    def items(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The length of a JSON array lies between `min` and `max`, or is `exactly` this."""

    def not_items(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `items`."""

    def javascript(
        self,
        function: str,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """A JavaScript or TypeScript function of your own, plain or async."""

    def not_javascript(
        self,
        function: str,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `javascript`."""

    def json(
        self,
        form: Literal["anywhere", "bare"] = "anywhere",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer holds exactly one JSON value."""

    def not_json(
        self,
        form: Literal["anywhere", "bare"] = "anywhere",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `json`."""

    def judge(
        self,
        rubric: str | None = None,
        scale: tuple[int, int] | None = None,
        min: float | None = None,
        levels: dict[Any, str] = ...,
        must_have: list[str] | str = ...,
        must_not: list[str] | str = ...,
        categories: list[str] | dict[str, str] = ...,
        allow: list[str] | str = ...,
        against: str | None = None,
        tone: str | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The suite's `judge_model` finds that the answer meets this rubric."""

    def not_judge(
        self,
        rubric: str | None = None,
        scale: tuple[int, int] | None = None,
        min: float | None = None,
        levels: dict[Any, str] = ...,
        must_have: list[str] | str = ...,
        must_not: list[str] | str = ...,
        categories: list[str] | dict[str, str] = ...,
        allow: list[str] | str = ...,
        against: str | None = None,
        tone: str | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `judge`."""

    def keys(
        self,
        names: list[str] | str,
        exactly: bool = False,
        ignore_case: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The JSON object has these keys."""

    def not_keys(
        self,
        names: list[str] | str,
        exactly: bool = False,
        ignore_case: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `keys`."""

    def label(
        self,
        labels: list[str] | str,
        ignore_case: bool = True,
        whole_words: bool = True,
        literal: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer names exactly one of these labels, and it is the case's `expected`."""

    def not_label(
        self,
        labels: list[str] | str,
        ignore_case: bool = True,
        whole_words: bool = True,
        literal: bool = False,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `label`."""

    def language(
        self,
        codes: list[str] | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer is written in this language, or in one of these."""

    def not_language(
        self,
        codes: list[str] | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `language`."""

    def matches(
        self,
        pattern: str | None = None,
        whole_words: bool = False,
        times: int | Times | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
    ) -> Self:
        """A regular expression matches somewhere in the answer."""

    def not_matches(
        self,
        pattern: str | None = None,
        whole_words: bool = False,
        times: int | Times | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
    ) -> Self:
        """The opposite of `matches`."""

    def means(
        self,
        statement: str | list[str] | None = None,
        min: float = 0.5,
        by: Literal["model", "judge"] = "model",
        model: str | ModelSpec | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer states or implies this, or all of these, in any words."""

    def not_means(
        self,
        statement: str | list[str] | None = None,
        min: float = 0.5,
        by: Literal["model", "judge"] = "model",
        model: str | ModelSpec | None = None,
        context: str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `means`."""

    def no_pii(
        self,
        allow: list[str] | str = ...,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = True,
        name: str | None = None,
    ) -> Self:
        """The answer holds no email address, phone number, card number, IBAN or US social security number."""

    def not_no_pii(
        self,
        allow: list[str] | str = ...,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = True,
        name: str | None = None,
    ) -> Self:
        """The opposite of `no_pii`."""

    def no_secrets(
        self,
        allow: list[str] | str = ...,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = True,
        name: str | None = None,
    ) -> Self:
        """The answer holds no API key, access token, private key or password."""

    def not_no_secrets(
        self,
        allow: list[str] | str = ...,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = True,
        name: str | None = None,
    ) -> Self:
        """The opposite of `no_secrets`."""

    def one_of(
        self,
        values: list[str] | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
    ) -> Self:
        """The answer is exactly one of these values."""

    def not_one_of(
        self,
        values: list[str] | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
    ) -> Self:
        """The opposite of `one_of`."""

    def python(
        self,
        function: str | Callable[..., Any],
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """A function of your own, plain or async."""

    def not_python(
        self,
        function: str | Callable[..., Any],
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `python`."""

    def reading_grade(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The Flesch-Kincaid grade of the prose is at most `max` and at least `min`."""

    def not_reading_grade(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `reading_grade`."""

    def refuses(
        self,
        by: Literal["wording", "judge"] = "wording",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer declines the request."""

    def not_refuses(
        self,
        by: Literal["wording", "judge"] = "wording",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `refuses`."""

    def retrieves(
        self,
        ids: str | int | list[str | int] | None = None,
        k: int | None = None,
        min: float = 1.0,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The document with this id, or all of these, are among the first `k` that were retrieved."""

    def not_retrieves(
        self,
        ids: str | int | list[str | int] | None = None,
        k: int | None = None,
        min: float = 1.0,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `retrieves`."""

    def schema(
        self,
        schema: bool | str | dict[str, Any],
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer's JSON fits a JSON Schema."""

    def not_schema(
        self,
        schema: bool | str | dict[str, Any],
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `schema`."""

    def seconds(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer took at most `max` seconds, and at least `min`."""

    def not_seconds(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `seconds`."""

    def sentences(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The number of sentences lies between `min` and `max`, or is `exactly` this."""

    def not_sentences(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `sentences`."""

    def similar(
        self,
        to: str | list[str] | None = None,
        min: float = 0.8,
        model: str | ModelSpec | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer is about the same thing as this text, or as one of these."""

    def not_similar(
        self,
        to: str | list[str] | None = None,
        min: float = 0.8,
        model: str | ModelSpec | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `similar`."""

    def starts_with(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
    ) -> Self:
        """The answer begins with this text, or with one of these."""

    def not_starts_with(
        self,
        text: str | list[str] | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
        ignore_case: bool = False,
        literal: bool = False,
        whole_words: bool = False,
    ) -> Self:
        """The opposite of `starts_with`."""

    def tokens(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        of: Literal["output", "input", "total"] = "output",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The number of tokens that the service reports is at most `max` and at least `min`."""

    def not_tokens(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        of: Literal["output", "input", "total"] = "output",
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `tokens`."""

    def usd(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The answer cost at most `max` dollars, and at least `min`."""

    def not_usd(
        self,
        max: float | str | None = None,
        min: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `usd`."""

    def words(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The number of words lies between `min` and `max`, or is `exactly` this."""

    def not_words(
        self,
        exactly: float | str | None = None,
        min: float | str | None = None,
        max: float | str | None = None,
        *,
        at: str | None = None,
        section: str | None = None,
        when: str | None = None,
        critical: bool = False,
        name: str | None = None,
    ) -> Self:
        """The opposite of `words`."""
