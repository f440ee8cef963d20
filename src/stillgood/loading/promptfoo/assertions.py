"""A test's `assert`, as checks."""

from collections.abc import Awaitable, Callable
from typing import Any

from msgspec import structs

from stillgood.checks import options
from stillgood.checks.answer import Answer
from stillgood.checks.base import Check, Setup
from stillgood.checks.promptfoo import code, graded, plain, refusal, retrieval
from stillgood.checks.promptfoo.base import Answered, Assertion, AssertSet
from stillgood.checks.promptfoo.scripts import reference_in
from stillgood.checks.promptfoo.variables import Variables
from stillgood.core.errors import SuiteError, errors_at
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.promptfoo.models.spec import default_judge, read_embedder
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.prompts import PromptSource
from stillgood.loading.promptfoo.providers import Provider, id_and_options, read_provider
from stillgood.loading.promptfoo.reading import Reading
from stillgood.loading.promptfoo.targets import make_target
from stillgood.targets.base import Target
from stillgood.targets.promptfoo.asking import Asking
from stillgood.text.strings import fingerprint, nearest
from stillgood.text.syntax.nunjucks import stringified

_PLAIN = (plain.Contains, plain.Equals, plain.StartsWith, plain.Regex, plain.WordCount, plain.Levenshtein)
_OF_DATA = (plain.Json, plain.Spending, plain.FinishReason, plain.ValidCalls, plain.ToolCallF1)
_GRADED = (graded.Rubric, graded.GEval, graded.Factuality, graded.SelectBest, graded.Similarity)
_OF_RETRIEVAL = (
    retrieval.Faithfulness,
    retrieval.Recall,
    retrieval.ContextRelevance,
    retrieval.AnswerRelevance,
)
CLASSES: dict[str, type[Assertion]] = {
    name: kind
    for kind in (*_PLAIN, *_OF_DATA, *_GRADED, *_OF_RETRIEVAL, refusal.Refusal, code.Code, AssertSet)
    for name in kind.types
}
_UNSUPPORTED = (
    "agent-rubric bleu classifier contains-html contains-sql contains-xml conversation-relevance gleu "
    "guardrails human is-html is-sql is-xml max-score meteor moderation perplexity perplexity-score pi "
    "rouge-l rouge-n rouge-s ruby search-rubric skill-used trace-error-spans trace-span-count "
    "trace-span-duration webhook"
)
ALL_TYPES = frozenset([*CLASSES, *_UNSUPPORTED.split()])
_KEYS = ("type", "weight", "metric", "transform", "config", "description", "name", "reason", "message")
"""The last four mean nothing to promptfoo, and can only be there for a reader."""
_OTHER_KEYS = ("value", "threshold", "provider", "rubricPrompt", "contextTransform")
_DEFAULT_EMBEDDER = "openai:embedding:text-embedding-3-large"


class AssertionReader:
    """Reads those of one suite. `rivals` is for `select-best`, and is None if there is no other suite."""

    def __init__(
        self,
        reading: Reading,
        variables: Variables,
        provider: Provider,
        rivals: Callable[[Answer], Awaitable[list[Answer]]] | None,
    ) -> None:
        self._reading, self._variables, self._provider, self._rivals = reading, variables, provider, rivals
        self._known: dict[tuple[int, ...], list[Assertion]] = {}
        self._read_already: list[Node] = []
        """Kept, so that no other gets the id of one."""
        self.judges: dict[str, ModelSpec | _OwnJudge] = {}

    def checks(self, assertions: list[Node], settings: dict[str, Node], threshold: Node) -> list[Check]:
        """`settings` are the test's `options`."""
        checks = self._all(assertions, settings)
        if threshold.value is None or not checks:
            return [*checks] or [Answered(where=threshold.where)]
        whole = Node({"type": "assert-set", "threshold": threshold.data}, threshold.where)
        return [structs.replace(self._build(whole, settings, members=tuple(checks)), name="threshold")]

    def _all(self, assertions: list[Node], settings: dict[str, Node]) -> list[Assertion]:
        """The default ones are read once, however many tests have them."""
        shared, checks = [id(node.value) for node in settings.values()], []
        for node in assertions:
            if (key := (id(node.value), *shared)) not in self._known:
                self._read_already.append(node)
                self._known[key] = []
                with self._reading.at(node):
                    self._known[key] = [self._read(node, settings)]
            checks += self._known[key]
        return checks

    def _read(self, node: Node, settings: dict[str, Node]) -> Assertion:
        keys, reading = node.entries("an assertion"), self._reading
        if "$ref" in keys or not (written := node.get("type").text("`type`")):
            reading.check_keys(node, "an assertion", (*_KEYS, *_OTHER_KEYS), strict=True)
            raise SuiteError("this assertion has no `type`. Add one.")
        if (kind := CLASSES.get(name := written.removeprefix("not-"))) is None:
            near = name not in ALL_TYPES and nearest(name.lower(), ALL_TYPES, 0.75)
            hint = f"is unknown. Did you mean `{near}`?" if near else "is not supported."
            raise SuiteError(f"the assertion `{written}` {hint}")
        reading.check_keys(node, "an assertion", (*_KEYS, *_OTHER_KEYS, *kind.takes), strict=True)
        for key in sorted((keys.keys() & _OTHER_KEYS) - set(kind.takes)):
            reading.refuse(
                f"`{key}` has no effect on `{name}`, and promptfoo would ignore it.", keys[key].where
            )
        if missing := [key for key in kind.needs if node.get(key).value in (None, [])]:
            raise SuiteError(f"`{name}` needs a `{missing[0]}`. Add it.")
        return self._build(node, settings, **self._own_fields(kind, node, settings))

    def _own_fields(self, kind: type[Assertion], node: Node, settings: dict[str, Node]) -> dict[str, Any]:
        def inherited(key: str) -> Node:
            return node.get(key) if node.get(key).value is not None else settings.get(key, node.get(key))

        fields: dict[str, Any] = {}
        if "provider" in kind.takes:
            fields["judge"] = self._judge(inherited("provider"), embeds=kind is graded.Similarity)
        if (
            "provider" in kind.takes
            and kind is not graded.Similarity
            and (own := inherited("rubricPrompt").data)
        ):
            if node.get("type").value.removeprefix("not-") != "llm-rubric":
                raise SuiteError("a `rubricPrompt` is supported only for `llm-rubric`.")
            own = self._reading.with_files(own)
            fields["rubric_prompt"] = own if isinstance(own, str) else stringified(own)
        if kind is graded.Factuality:
            scores = inherited("factuality").entries("`factuality`").items()
            fields["config"] = {name: score.number(f"`{name}`") for name, score in scores} or None
        elif kind is graded.SelectBest:
            if self._rivals is None:
                raise SuiteError("`select-best` needs two prompts or two providers to choose between.")
            fields["rivals"] = self._rivals
        elif kind is plain.ValidCalls:
            offered = "tools" if "tools" in node.get("type").value else "functions"
            fields["tools"] = tuple(self._provider.spec.extra.get(offered, ())) if self._provider.spec else ()
        elif kind is retrieval.AnswerRelevance:
            both = inherited("provider")
            has_own = isinstance(both.value, dict) and "embedding" in both.value
            fields["embedder"] = self._judge(both if has_own else Node(None, node.where), embeds=True)
        elif issubclass(kind, retrieval.OfContext):
            if last := node.get("contextTransform").text("`contextTransform`"):
                fields["context_transforms"] = tuple(filter(None, [self._provider.transform, last]))
        elif kind is AssertSet:
            fields["members"] = tuple(self._all(self._reading.opened(node.get("assert")), settings))
        return fields

    def _build(self, node: Node, settings: dict[str, Node], **fields: Any) -> Assertion:
        written = str(node.get("type").value)
        of_test = settings.get("transform") or settings.get("postprocess")
        transforms = (self._provider.transform, of_test and of_test.text("`transform`"))
        weight, value = node.get("weight").number("`weight`"), node.get("value")
        is_block = isinstance(value.value, str) and "\n" in value.value
        check = CLASSES[written.removeprefix("not-")](
            **{"config": node.get("config").data} | fields,
            type=written.removeprefix("not-"),
            negate=written.startswith("not-"),
            value=self._reading.with_env(value.data, self._reading.env),
            threshold=node.get("threshold").number("`threshold`"),
            weight=1 if weight is None else weight,
            transforms=tuple(filter(None, transforms)),
            transform=node.get("transform").text("`transform`"),
            name=node.get("metric").text("`metric`"),
            variables=self._variables,
            where=value.where.below(is_block),
        )
        # Its key is made of what decides its verdicts, and so not of a judge's address or a member's line.
        keyed: dict[str, Any] = dict.fromkeys(["variables", *fields.keys() & {"rivals"}])
        for name in sorted(fields.keys() & {"judge", "embedder"}):
            judge = fields[name]
            is_own = isinstance(judge, _OwnJudge)
            keyed[name] = judge.identity if is_own else Setup(self._reading.folder, judge).judge_identity
        if "members" in fields:
            keyed["members"] = [
                options.digest(options.chosen(one) | one.keyed_as) for one in fields["members"]
            ]
        return structs.replace(check, keyed_as=keyed)

    def _judge(self, node: Node, *, embeds: bool) -> Any:
        """A model's settings, or else what makes the target that is to judge."""
        reading = self._reading
        if isinstance(node.value, dict) and node.value.keys() & {"text", "embedding"}:
            node = node.get("embedding" if embeds else "text")
        if node.value is None:
            node = Node(_DEFAULT_EMBEDDER if embeds else default_judge(reading), node.where)
        node = next(iter(reading.opened(node)), node)
        if embeds:
            name, written = id_and_options(node, reading)
            return read_embedder(name, written.get("config"), reading)
        if (key := fingerprint(node.data)) not in self.judges:
            with errors_at(node.where):
                provider = read_provider(node, reading)
            if provider.transform:
                reading.unsupported("a judge's `transform`", node.where)
            self.judges[key] = provider.spec or _OwnJudge(provider, self._variables, reading)
        return self.judges[key]


class _OwnJudge:
    """Called, it loads a provider that is no model."""

    def __init__(self, provider: Provider, variables: Variables, reading: Reading) -> None:
        self._provider, self._variables, self._reading = provider, variables, reading
        script = reference_in(provider.id.removeprefix("python:"), bare=True)
        self.identity = fingerprint(
            provider.id, provider.config.data, script and reading.folder.read(script.file)
        )

    def __call__(self) -> Target:
        prompt = PromptSource("judge", "", self._provider.written.where)
        asking = Asking(self._variables, at_once=1 if self._provider.kind == "python" else None)
        return make_target(self._provider, prompt, asking, self._reading, None, None)
