"""What a command would send, and what that would cost."""

from collections.abc import Sequence

from stillgood.core.chat import Request
from stillgood.core.plans import Estimate, Preview
from stillgood.reports.terminal.screen import Screen
from stillgood.text.strings import as_text, counted, dollars, shorten

MOST_SHOWN = 3


def estimate_text(estimate: Estimate) -> str:
    text = counted(estimate.calls, "call") + (f" ({estimate.cached:,} cached)" if estimate.cached else "")
    if estimate.judge_calls:
        text += f" and {counted(estimate.judge_calls, 'judge call')}"
    if estimate.calls == estimate.cached and not estimate.judge_calls:
        return text
    return f"{text}, cost unknown" if estimate.usd is None else f"{text}, about {dollars(estimate.usd)}"


def show_previews(previews: Sequence[Preview], screen: Screen, *, every: bool) -> None:
    for preview in previews:
        settings = ", ".join(f"{name}: {as_text(value)}" for name, value in preview.version.model.items())
        settings = shorten(settings, 200) if "\n" in settings else settings
        screen.line((preview.name, "bold"), (f"  {settings}", "dim"))
        for case, request in preview.requests:
            screen.line("    ", (case.id, "bold"))
            if request is None:
                screen.field("vars", as_text(case.vars), indent=4, most_lines=10_000 if every else 6)
            else:
                _show_request(request, screen, every)
        screen.more(preview.cases - len(preview.requests), "-v shows all")
        screen.line()
        more = " More follow where the verdict is in doubt." if preview.may_grow else ""
        screen.paragraph(f"{counted(preview.cases, 'case')}: {estimate_text(preview.estimate)}.{more}")
        for note in preview.notes:
            screen.paragraph(note, "dim")
        screen.line()
    total = sum((preview.estimate for preview in previews), Estimate())
    screen.line(("Dry run, nothing sent. ", "bold"), f"Planned: {estimate_text(total)}.")


def _show_request(request: Request, screen: Screen, every: bool) -> None:
    for message in request.messages:
        text = message.content + "".join(f"\n[{image.media_type}]" for image in message.images)
        screen.field(message.role, text, indent=4, most_lines=10_000 if every else 40)
    if request.tools:
        screen.field("tools", ", ".join(tool.name for tool in request.tools), indent=4)
