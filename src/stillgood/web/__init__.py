"""`review --web`: the report's page on loopback, where answers are labelled and changes accepted."""

from importlib.resources import files

from stillgood.reports.page import Extension, render
from stillgood.web.changes import ChangeActions
from stillgood.web.labels import LabelActions
from stillgood.web.review import Review
from stillgood.web.server import Site

_SCRIPTS = ("parts.js", "expected.js", "agreement.js", "label.js", "changes.js")


def site_of(review: Review) -> Site:
    labels, changes = LabelActions(review), ChangeActions(review)

    def page() -> bytes:
        review.refresh()
        data = {"run": review.version, "suites": labels.open(), "changes": changes.listed()}
        return b"".join(render(review.run, Extension(_sources(*_SCRIPTS), _sources("review.css"), data)))

    actions = (labels.queue, labels.label, labels.answer, labels.images, labels.agreement, labels.add_reject)
    return Site(page, [*actions, changes.decide, changes.expected, changes.correct])


def _sources(*names: str) -> list[str]:
    return [files(__name__).joinpath(name).read_text("utf-8") for name in names]
