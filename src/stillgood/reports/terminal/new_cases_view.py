"""What `harvest` and `stress` made."""

from collections import Counter

from stillgood.reports.terminal.screen import Screen
from stillgood.store.files import shown
from stillgood.text.privacy import Kind
from stillgood.text.strings import counted
from stillgood.tools.cases.case_file import Addition, as_yaml
from stillgood.tools.cases.harvest import Harvest
from stillgood.tools.cases.stress import StressCases

_NOUNS: dict[Kind, str] = {
    "email": "email",
    "phone": "phone number",
    "card": "card number",
    "iban": "IBAN",
    "ssn": "SSN",
    "secret": "secret",
}


def show_harvest(found: Harvest, screen: Screen) -> None:
    facts = [
        f"Read {counted(found.records, 'record')}",
        f"{counted(found.duplicates, 'near-duplicate')} dropped",
    ]
    if found.unusable:
        facts.append(f"{found.unusable:,} with no usable input")
    if found.passed_over:
        facts.append(f"{found.passed_over:,} outside the sample")
    screen.line(" · ".join([*facts, f"{len(found.entries):,} picked", "no model calls"]))
    if not found.entries:
        return
    replaced = ", ".join(counted(count, _NOUNS[kind]) for kind, count in found.replaced.most_common())
    screen.paragraph(f"Replaced with stand-ins: {replaced or 'nothing was detected'}.", indent=0)
    screen.paragraph(
        "It cannot detect names, street or IP addresses, birth dates, account numbers or health details.",
        "warn",
        indent=0,
    )


def show_stress(made: StressCases, screen: Screen) -> None:
    kinds = _listed(Counter(entry["tags"][-1] for entry in made.entries))
    facts = [
        f"{counted(len(made.entries), 'variant')} of {counted(made.sources, 'case')}{kinds and ': '}{kinds}"
    ]
    if made.present:
        facts.append(f"{made.present:,} already there")
    screen.line(" · ".join([*facts, "no model calls"]))
    for why, left_out in made.left_out.items():
        screen.paragraph(
            f"Left out {_listed(left_out)}, which the suite would refuse: {why}", "warn", indent=0
        )
    if made.lacked_expected:
        screen.paragraph("To have them, give that check `when: expected is defined`.", "dim", indent=0)


def _listed(kinds: Counter[str]) -> str:
    return ", ".join(f"{count:,} {kind}" for kind, count in kinds.items())


def show_addition(addition: Addition, screen: Screen, *, dry_run: bool) -> None:
    if not addition.cases:
        screen.line("There is nothing new to add.")
        return
    added = f"{counted(len(addition.cases), 'case')} to {shown(addition.path)}."
    if dry_run:
        screen.section(as_yaml(addition.cases))
        screen.line(("Dry run, nothing written. ", "bold"), f"It would add {added}")
    else:
        screen.line((f"Added {added}", "good"), " Read them before you commit them.")
    if addition.refusal:
        screen.paragraph(f"The suite cannot run them yet: {addition.refusal}", "warn", indent=0)
    if addition.unlisted:
        suite_file, name = addition.unlisted
        screen.line(f"To run them, list the file in {shown(suite_file)}: cases: [..., {name}]")
