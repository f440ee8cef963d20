"""A conversation that a test steps through, with plain asserts."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from stillgood.api.calling import current_caller
from stillgood.calls.loops import wait
from stillgood.core.chat import Message, Tool, ToolCall
from stillgood.core.errors import SuiteError
from stillgood.loading.arguments import ModelLike, as_model
from stillgood.models.registry import open_model
from stillgood.targets.agent.dialogue import Dialogue, ToolResult, Turn
from stillgood.targets.agent.tools import Toolbox, read_tool
from stillgood.targets.results import result_as_text


class Conversation:
    """Keeps the messages, so that a test need only check each turn and supply what comes next.

    A turn that is cut off or empty, or whose calls no tool could take, raises `AssertionError`.
    `calling` is `text` for an agent that writes `Action:` and `Action Input:`; that is also the default
    where `system` teaches those words.
    """

    def __init__(
        self,
        model: ModelLike,
        *,
        system: str | None = None,
        tools: Sequence[Tool | Mapping[str, Any]] = (),
        calling: Literal["native", "text"] | None = None,
    ) -> None:
        if calling not in ("native", "text", None):
            raise SuiteError(f"`calling` must be `native` or `text`, not `{calling}`.")
        if isinstance(tools, str | Path | Mapping):
            raise SuiteError("`tools` must be a list of tools. Read a file of them with `json.loads`.")
        self._dialogue = Dialogue(
            open_model(as_model(model, "model"), Path.cwd()),
            [Message("system", system)] if system else [],
            Toolbox([read_tool(tool) for tool in tools]),
            in_text=calling == "text" if calling else "Action Input:" in (system or ""),
        )

    @property
    def calls(self) -> tuple[ToolCall, ...]:
        """Every call so far."""
        return self._dialogue.calls

    @property
    def transcript(self) -> tuple[Message, ...]:
        return tuple(self._dialogue.transcript)

    def say(self, text: str) -> Turn:
        """Send the user's message, and return the model's turn."""
        __tracebackhide__ = True
        if waiting := self._waiting():
            raise AssertionError(f"the model called {waiting[0].name}, and waits for `observe`, not `say`")
        self._dialogue.say(text)
        return self._next_turn()

    def observe(self, *results: Any) -> Turn:
        """Send a result for each of the last turn's calls, in order. An exception is a tool's error."""
        __tracebackhide__ = True
        waiting = self._waiting()
        if not waiting or len(waiting) != len(results):
            names = [call.name for call in waiting]
            raise AssertionError(f"`observe` got {len(results)} results, but the calls waiting are {names}")
        self._dialogue.observe(
            [
                ToolResult(str(one), is_error=True)
                if isinstance(one, Exception)
                else ToolResult(result_as_text(one))
                for one in results
            ]
        )
        return self._next_turn()

    def _waiting(self) -> tuple[ToolCall, ...]:
        return self._dialogue.transcript[-1].calls if self._dialogue.transcript else ()

    def _next_turn(self) -> Turn:
        __tracebackhide__ = True
        turn = wait(self._dialogue.next_turn(current_caller()))
        if turn.unfinished or turn.fault:
            why = f"it was {turn.unfinished}" if turn.unfinished else turn.fault
            raise AssertionError(f"turn {len(self._dialogue.turns)}: {why}\n{turn.text}".rstrip())
        return turn
