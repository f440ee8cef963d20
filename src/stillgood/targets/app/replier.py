"""What a conversation needs of an application: its reply to one turn."""

from abc import abstractmethod
from collections.abc import Awaitable, Callable
from functools import cached_property
from typing import Self

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import is_id
from stillgood.core.case import Case
from stillgood.core.chat import Output
from stillgood.core.errors import CallError
from stillgood.models.http import Http
from stillgood.targets.base import Attempt, Target
from stillgood.targets.conversations import CONVERSATION_ID, MESSAGES

Send = Callable[[Http], Awaitable[Output]]


class Replier(Target):
    """An application, which is run once for each turn."""

    @abstractmethod
    async def reply(self, case: Case, caller: Caller) -> Attempt:
        """Its answer to the case's variables."""

    @abstractmethod
    def reply_key(self, case: Case) -> str | None:
        """The `likely_key` of one reply."""

    def unreplayed(self) -> Self:
        """The same application, with every model call of its own really sent."""
        return self

    @cached_property
    def reads_conversation(self) -> bool | None:
        """Whether it reads `messages` or `conversation_id`. None where that cannot be told."""
        if self.variables & {MESSAGES, CONVERSATION_ID}:
            return True
        return None if self.reads_any_variable else False


class TurnLost(CallError):
    """A turn failed that the application may have kept, so it is not to be retried."""

    repeatable = False

    def __init__(self, cause: CallError) -> None:
        super().__init__(
            str(cause), retry=cause.retry, wait=cause.wait, crowded=cause.crowded, fatal=cause.fatal
        )
        self.cause = cause


def unrepeated(send: Send, case: Case) -> Send:
    """`send`, made to raise `TurnLost` where a retry could put a turn into a conversation twice."""

    async def send_once(http: Http) -> Output:
        try:
            return await send(http)
        except CallError as error:
            raise TurnLost(error) from error

    return send_once if is_id(case.vars.get(CONVERSATION_ID)) else send
