"""What the applications whose model calls can be seen have in common."""

from collections.abc import Awaitable, Callable
from copy import copy
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Self

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import without_ids
from stillgood.calls.tap.settings import Tapping
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.models.http import Http
from stillgood.targets.app.replier import unrepeated
from stillgood.targets.app.turns import TurnTarget
from stillgood.targets.conversations import CONVERSATION_ID, MESSAGES
from stillgood.text.strings import fingerprint

if TYPE_CHECKING:
    from stillgood.calls.data_files import DataFiles


class AppTarget(TurnTarget):
    """A function or a program, which calls its models itself."""

    tapping: Tapping | None = Tapping()
    is_todays = True
    """False for earlier code, whose requests are meant to differ from those of the last run."""
    data_files: "DataFiles | None" = None
    """Those that it reads, where its answers are cached and that can be seen."""

    def tapped(self, tapping: Tapping | None) -> Self:
        """The same application, with its calls treated otherwise. None leaves them alone."""
        other = copy(self)
        other.tapping = tapping
        return other

    def unreplayed(self) -> Self:
        return self.tapped(self.tapping and structs.replace(self.tapping, mode="live"))

    def sources(self) -> list[Path]:
        """The project's files that it is made of, as far as they are known."""
        return []

    @cached_property
    def reads_conversation(self) -> bool | None:
        """Of one that is given every variable, only its source can tell."""
        from stillgood.targets.app.sources import mentions

        if (known := super().reads_conversation) is not None:
            return known
        return mentions(self.sources(), (MESSAGES, CONVERSATION_ID)) if self.is_todays else True

    @property
    def changes(self) -> list[object]:
        """What the tap does to its requests, for `request_key`."""
        return self.tapping.changes if self.tapping else []

    async def run(
        self,
        case: Case,
        caller: Caller,
        lane: str,
        send: Callable[[Http], Awaitable[Output]],
        *,
        times_itself: bool = False,
    ) -> Output:
        """One answer, with the model calls that were seen while `send` ran."""
        name, send = "", unrepeated(send, case)
        if self.tapping:
            from stillgood.calls.tap.sample import run_tapped

            name = f"{lane} {self.version().tested}"
            place = fingerprint(name, without_ids(repr(case.vars))) if self.is_todays else ""
            send = partial(run_tapped, send, caller, self.tapping, place)
        return await caller.call(
            lane, send, self.request_key(case), times_itself=times_itself, tapped=name, files=self.data_files
        )
