"""What a dry run would send."""

from collections.abc import Sequence

from stillgood.engine.estimates import Estimate
from stillgood.engine.preview import Preview
from stillgood.reports.terminal.screen import Screen
from stillgood.text.strings import as_text, counted

_MOST_SHOWN = 3


def show_previews(previews: Sequence[Preview], screen: Screen, *, every: bool) -> None:
    for preview in previews:
        suite, target = preview.suite, preview.suite.target
        settings = ", ".join(f"{name}: {as_text(value)}" for name, value in target.version().model.items())
        screen.line((suite.suite.name, "bold"), (f"  {settings}", "dim"))
        shown = suite.cases if every else suite.cases[:_MOST_SHOWN]
        for case in (each.case for each in shown):
            screen.line("    ", (case.id, "bold"))
            request = target.first_request(case)
            if request is None:
                screen.field("vars", as_text(case.vars), indent=4, most_lines=10_000 if every else 6)
                continue
            for message in request.messages:
                text = message.content + "".join(f"\n[{image.media_type}]" for image in message.images)
                screen.field(message.role, text, indent=4, most_lines=10_000 if every else 40)
            if request.tools:
                screen.field("tools", ", ".join(tool.name for tool in request.tools), indent=4)
        if len(shown) < len(suite.cases):
            screen.paragraph(f"and {len(suite.cases) - len(shown):,} more (-v shows all)", "dim", indent=4)
        screen.line()
        more = " More follow where the verdict is in doubt." if preview.may_grow else ""
        screen.paragraph(f"{counted(len(suite.cases), 'case')}: {preview.estimate}.{more}")
        screen.line()
    screen.line(
        ("Dry run, nothing sent. ", "bold"), f"Planned: {sum((p.estimate for p in previews), Estimate())}."
    )
