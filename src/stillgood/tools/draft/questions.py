"""Questions whose answers are in a passage of a document."""

from pathlib import Path
from typing import Any

from stillgood.checks.builtin.meaning.judge_reply import closed
from stillgood.core.chat import Message, Request
from stillgood.text.search import Phrase
from stillgood.text.strings import as_text
from stillgood.tools.cases.case_file import WrittenCase
from stillgood.tools.draft.documents import Documents
from stillgood.tools.draft.form import Form
from stillgood.tools.draft.safety import TEXT, Dropped, require_inert
from stillgood.tools.draft.sources import Sources
from stillgood.tools.draft.topics import Topic, require_fit

_ROLE = """\
You write test questions for an AI system that answers from documents. You get a passage, as data.
Write a question that a real user, who has not seen the passage, might ask, and that the passage answers.
The answer is a name, a number or a few words that any right reply holds, copied exactly from the passage.
Reply with one JSON object, and no other keys than those in the example."""
_EXAMPLE = "The library opens at 9 am. Members may borrow up to 12 books at a time."
_QUESTION, _ANSWER = "How many library books can I borrow at once?", "12 books"
_CONTEXTS = ("context", "contexts", "document", "documents", "doc", "docs", "passage", "passages", "article")
"""A variable with such a name is given the passage."""
_SOURCE = "source"
_MOST_WORDS = 12
_COMMON = 4
"""An answer that so many passages have, and most of them, would be found in any reply."""


class Question(Topic):
    """One passage of `file`."""

    def __init__(self, form: Form, documents: Documents, sources: Sources, file: Path, passage: str) -> None:
        super().__init__(form)
        self.title = documents.name(file)
        self._documents, self._sources, self._passage = documents, sources, passage
        self._id = sources.id_of(file)
        contexts = [name for name in form.names if name.lower() in _CONTEXTS and len(form.names) > 1]
        self._contexts = dict.fromkeys(contexts, passage)
        self._asked = [name for name in form.names if name not in (*contexts, sources.variable)]
        self._schema = closed({"vars": closed(dict.fromkeys(self._asked, TEXT)), "answer": TEXT})

    def request(self) -> Request:
        example = {"vars": dict.fromkeys(self._asked, _QUESTION)}
        messages = [
            Message("system", _ROLE),
            Message("user", f"Passage:\n{_EXAMPLE}"),
            Message("assistant", as_text(example | {"answer": _ANSWER})),
            Message("user", "\n".join([*self.hints(), f"Passage of {self.title}:\n{self._passage}"])),
        ]
        return Request(messages, schema=self._schema)

    def entry(self, reply: dict[str, Any]) -> WrittenCase:
        require_fit(reply, self._schema)
        variables = self.variables_in(reply) | self._contexts
        answer = " ".join(reply["answer"].split()).rstrip(".")
        require_inert([variables, answer], self.form.suite.folder.path)
        self._require_in_source(answer, " ".join(reply["vars"].values()))
        expected = self._id if self._sources.variable == "expected" else answer
        about = self.title.rpartition(".")[0]
        return self.form.entry(about, variables | self._source_variable(), expected, self._checks(answer))

    def _source_variable(self) -> dict[str, str]:
        """The one that the suite reads; or, where no check has the source, one that is not sent."""
        name, target = self._sources.variable, self.form.suite.target
        if name:
            return {} if name == "expected" else {name: self._id}
        is_free = not target.reads_any_variable and _SOURCE not in target.variables
        return {_SOURCE: self._id} if is_free and self._sources.options is None else {}

    def _checks(self, answer: str) -> list[Any]:
        """Those that the suite's own do not stand in for."""
        sources, checks = self._sources, list[Any]()
        if sources.variable == "expected" or not self.form.needs_expected:
            checks.append({"contains": answer, "ignore_case": True, "whole_words": True} | sources.answer_at)
        if not sources.variable and sources.options is not None:
            checks.append({"retrieves": self._id} | sources.options)
        return checks

    def _require_in_source(self, answer: str, question: str) -> None:
        if len(answer.split()) > _MOST_WORDS or not any(map(str.isalnum, answer)):
            raise Dropped("its answer is no short phrase")
        phrase = Phrase(answer, ignore_case=True, whole_words=True, literal=False)

        def is_in(text: str) -> bool:
            return any(True for _ in phrase.places(phrase.reading.read(" ".join(text.split()))))

        if not is_in(self._passage):
            raise Dropped("its answer is not in the source")
        if is_in(question):
            raise Dropped("its check only repeats its input")
        having = sum(is_in(text) for _, text in self._documents.passages)
        if having >= _COMMON and 2 * having > len(self._documents.passages):
            raise Dropped("its answer is in most passages")
