"""A case's `steps`, played with an application."""

from contextlib import suppress
from functools import partial

from msgspec import structs

from stillgood.calls.caller import Caller
from stillgood.calls.conversation_ids import ANY_ID, new_id
from stillgood.checks.base import Setup
from stillgood.checks.plan import FINISHED
from stillgood.core.case import Case
from stillgood.core.errors import NoVerdict, SuiteError
from stillgood.core.verdict import Verdict
from stillgood.store.cache import cache_key
from stillgood.targets.agent.episode import CONVERSATION, Episode
from stillgood.targets.agent.steps import Script, only_speaks, script_digest, script_keys
from stillgood.targets.app.dialogue import AppDialogue, KeptByService, opening_of, turn_case
from stillgood.targets.app.replier import Replier, TurnLost
from stillgood.targets.base import Attempt, Outline
from stillgood.targets.conversations import (
    CONVERSATION_ID,
    MESSAGES,
    USER_VARIABLES,
    read_turns,
    role_and_content,
)
from stillgood.text.strings import fingerprint

_READ_IT = (
    f"Have it read the variable `{MESSAGES}`; or, if it keeps its own state, `{CONVERSATION_ID}` and `input`."
)
_NOT_REPLAYED = (
    f"The application sends its model `{CONVERSATION_ID}` without the earlier turns. "
    "The service may keep those, so such conversations are not replayed."
)


def step_keys(case: Case, setup: Setup) -> frozenset[str]:
    return script_keys(case, setup, opens=_needs_a_first_message(case), of_application=True) | {FINISHED}


def _needs_a_first_message(case: Case) -> bool:
    last = next((role_and_content(message) for message in opening_of(case)[-1:]), None)
    return last is None or last[0] != "user"


class AppScript:
    """One case's conversation, for any application. Making one raises `SuiteError` if it cannot be played."""

    def __init__(self, case: Case, setup: Setup) -> None:
        self._case, self._setup, self._opening = case, setup, opening_of(case)
        if CONVERSATION_ID in case.vars:
            raise SuiteError(f"each sample gets a new `{CONVERSATION_ID}`. Remove that variable.")
        opens = _needs_a_first_message(case)
        self._script = Script(case, setup, opens=opens and only_speaks(case.steps[0]), of_application=True)
        if opens and self._script.opening is None:
            raise SuiteError(
                "the conversation has no first message, and a step checks the answer that comes before its "
                "`user`. Give the case the variable `input`, or a first step with only `user`."
            )

    def admit(self, target: Replier) -> Outline:
        if target.reads_conversation is False:
            raise SuiteError(f"the application would not see the conversation in `steps`. {_READ_IT}")
        if not (target.reads_any_variable or MESSAGES in target.variables):
            if target.variables.isdisjoint(USER_VARIABLES):
                raise SuiteError(f"the application would not see what the user says. {_READ_IT}")
            if len(self._opening) > (self._script.opening is None):
                raise SuiteError("the application would not see the case's earlier turns. Make them steps.")
        read_turns(MESSAGES, self._opening)
        target.require(self._any_turn(target))
        return self._script.outline() + Outline(target.outline.keys | {FINISHED}, calls=0)

    def key(self, target: Replier) -> str | None:
        """Of all that decides the turns and their verdicts, but for what the application hides."""
        case, own = self._case, target.reply_key(self._any_turn(target))
        decisive = case.vars, case.expected, script_digest(case), self._setup.judge_identity
        return own and fingerprint(own, decisive)

    async def play(self, target: Replier, caller: Caller) -> Attempt:
        """A conversation that has an id is replayed whole or not at all, since the application keeps it."""
        if not (target.reads_any_variable or CONVERSATION_ID in target.variables):
            return await self._play(target, caller, None)
        digest = target.caches_answers and self.key(target)
        key = cache_key("conversation id", None, caller.index, digest.encode()) if digest else None
        saved = key and caller.session.cache.read(key)
        if saved and await self._is_cached(target, caller, saved.decode()):
            return await self._play(target, caller, saved.decode())
        lane = caller.dispatcher.lane(f"conversations with {target.version().tested}")
        return await caller.dispatcher.persist(
            lane, partial(self._play_anew, target, caller, key), caller.wallet
        )

    async def _play_anew(self, target: Replier, caller: Caller, key: bytes | None) -> Attempt:
        """Raises the error of a lost turn, so that a retry begins again with another id."""
        conversation_id, caller.replayed_an_id = new_id(), False
        try:
            attempt = await self._play(target, caller, conversation_id)
        except TurnLost as lost:
            lost.cause.retry = lost.retry  # The turn's own lane may have given up on the endpoint.
            raise lost.cause from None
        except KeptByService:
            caller.session.note(_NOT_REPLAYED)
            return await self._play_anew(target.unreplayed(), caller, key)
        if key and not caller.probe:
            caller.session.cache.write(key, conversation_id.encode(), pinned=False)
        return attempt

    async def _is_cached(self, target: Replier, caller: Caller, conversation_id: str) -> bool:
        probe = Caller(caller.session, caller.wallet, caller.index, probe=True)
        with suppress(NoVerdict):
            await self._play(target, probe, conversation_id)
        return not probe.misses

    async def _play(self, target: Replier, caller: Caller, conversation_id: str | None) -> Attempt:
        dialogue = AppDialogue(target, self._case, self._opening, conversation_id)
        sent = list(dialogue.transcript)
        attempt = await Episode(self._script, dialogue, sent, target.opening_variables, caller).play()
        verdicts = [*attempt.verdicts, *dialogue.last_reply.verdicts]
        if dialogue.is_deaf():
            reason = f"the application did the same in every turn, whatever the user said. {_READ_IT}"
            verdicts.append(Verdict(CONVERSATION, "error", reason, key=CONVERSATION))
        answered = attempt.answered and dialogue.last_reply.answered
        if answered and attempt.output.end == "finished":  # Or else the case's checks give this verdict.
            verdicts.append(Verdict(FINISHED, "pass", key=FINISHED))
        return structs.replace(attempt, verdicts=verdicts, answered=answered)

    def _any_turn(self, target: Replier) -> Case:
        """What the application may be given, before any turn is known."""
        return turn_case(target, self._case, [*self._opening, {"role": "user", "content": "Hello"}], ANY_ID)
