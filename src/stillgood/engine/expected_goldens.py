"""The goldens of `expect`: their names, and updates that wait until their tests have passed."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from msgspec import Struct

from stillgood.checks.base import Setup
from stillgood.checks.builtin.meaning.golden import Golden
from stillgood.core.chat import Output
from stillgood.core.errors import SuiteError
from stillgood.core.verdict import Verdict
from stillgood.engine.surroundings import here
from stillgood.store.baseline import entry_name
from stillgood.store.files import Folder, shown


class GoldenUpdate(Struct):
    folder: str
    name: str
    by: Any
    output: Output
    verdicts: list[Verdict]


def next_golden_name(folder: Path) -> str:
    """`test_file.TestClass.test_name[id]`, then the same with `-2` for the test's second answer."""
    if (test := here.test) is None:
        raise SuiteError('outside pytest a golden needs a name. Give it `name="..."`.')
    module = test.path.resolve()
    # Test files of one name in two folders may share a folder of goldens.
    place = module.relative_to(os.path.commonpath([module.parent, folder])).with_suffix("")
    here.unnamed_goldens += 1
    number = f"-{here.unnamed_goldens}" if here.unnamed_goldens > 1 else ""
    return entry_name(".".join([*place.parts, *test.nodeid.split("::", 2)[1:]]) + number)


def write_goldens(updates: Sequence[GoldenUpdate]) -> list[Path]:
    """In one process and one order, so that the files do not depend on how the tests were spread."""
    from stillgood.approvals.goldens import update_golden

    setup = Setup(Folder(Path.cwd()))
    unique: dict[tuple[str, str], GoldenUpdate] = {}
    for update in updates:
        if unique.setdefault((update.folder, update.name), update).output.text != update.output.text:
            raise SuiteError(
                f"no golden was written: two answers would both be `{update.name}` in "
                f"{shown(Path(update.folder))}/. Give each a `name` of its own."
            )
        Golden(update.folder).goldens(setup).claim(update.name)
    written = [
        update_golden(Golden(each.folder, by=each.by), setup, each.name, each.output, each.verdicts)
        for _, each in sorted(unique.items())
    ]
    return [path for path in written if path]
