"""JSONPath queries that give up, where a pattern, a descent or a nest of filters would run on and on."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from math import inf
from time import thread_time

import regex
from iregexp_check import check
from jsonpath_rfc9535 import JSONPathEnvironment, JSONPathNode, Parser
from jsonpath_rfc9535.function_extensions import ExpressionType, FilterFunction
from jsonpath_rfc9535.function_extensions._pattern import map_re
from jsonpath_rfc9535.segments import JSONPathChildSegment, JSONPathSegment
from jsonpath_rfc9535.selectors import IndexSelector, NameSelector
from jsonpath_rfc9535.tokens import TokenStream

from stillgood.core import limits
from stillgood.core.errors import NoVerdict
from stillgood.text.patterns import TooLarge, compiled

_deadline = ContextVar("deadline", default=inf)


@contextmanager
def time_limit(path: str) -> Iterator[None]:
    """Queries within it raise `NoVerdict` once their time is up."""
    token = _deadline.set(thread_time() + limits.JSONPATH_SECONDS)
    try:
        yield
    except TimeoutError:
        raise NoVerdict(f"{path} took over {limits.JSONPATH_SECONDS:g} seconds. Simplify it.") from None
    except TooLarge as error:
        raise NoVerdict(f"a pattern in {path} {error}") from None
    finally:
        _deadline.reset(token)


def _require_time() -> None:
    if thread_time() > _deadline.get():
        raise TimeoutError


class _Pattern(FilterFunction):
    """The standard `match` or `search`, with a timeout."""

    arg_types = [ExpressionType.VALUE, ExpressionType.VALUE]
    return_type = ExpressionType.LOGICAL

    def __init__(self, whole: bool) -> None:
        self._whole = whole

    def __call__(self, text: object, pattern: object) -> bool:
        _require_time()
        if not (isinstance(text, str) and isinstance(pattern, str) and check(pattern)):
            return False
        try:
            ready = compiled(map_re(pattern), 0 if self._whole else regex.VERSION1)
        except regex.error:
            return False
        return bool((ready.fullmatch if self._whole else ready.search)(text, timeout=limits.REGEX_SECONDS))


class _TimedSegment(JSONPathChildSegment):
    def resolve(self, nodes: Iterable[JSONPathNode]) -> Iterator[JSONPathNode]:
        for node in nodes:
            _require_time()
            yield from super().resolve([node])


class _Parser(Parser):
    def parse_query(self, stream: TokenStream, *, in_filter: bool = False) -> Iterator[JSONPathSegment]:
        """Times the segments that can visit a value again and again. The rest grow only with the answer."""
        for each in super().parse_query(stream, in_filter=in_filter):
            scans = in_filter and not isinstance(each.selectors[0], NameSelector | IndexSelector)
            if isinstance(each, JSONPathChildSegment) and (scans or len(each.selectors) > 1):
                each = _TimedSegment(env=each.env, token=each.token, selectors=each.selectors)
            yield each


class _Environment(JSONPathEnvironment):
    parser_class = _Parser

    def setup_function_extensions(self) -> None:
        super().setup_function_extensions()
        self.function_extensions |= {"match": _Pattern(whole=True), "search": _Pattern(whole=False)}

    @property
    def max_recursion_depth(self) -> int:  # type: ignore[override]
        """A descent asks for this at each step, even one inside a filter, so it is the place to stop one."""
        _require_time()
        return limits.NESTING


compile_path = _Environment().compile
