"""From `tools`, `mocks`, `max_turns` and `calling` to an agent."""

from collections.abc import Callable, Sequence
from typing import Any

from stillgood.checks.base import Check
from stillgood.core.errors import SuiteError, Where, errors_at
from stillgood.loading.json_data import parse_json_file
from stillgood.loading.suite_keys import TargetKeys
from stillgood.store.files import Folder, shown
from stillgood.store.yaml_tree import as_json, place, read_yaml
from stillgood.targets.agent.loop import MOST_TURNS, USUAL_MAX_TURNS, Agent
from stillgood.targets.agent.tools import Toolbox, read_tool
from stillgood.targets.messages import Prompt


def read_agent(
    keys: TargetKeys, at: Callable[[str], Where], prompt: Prompt, folder: Folder, checks: Sequence[Check]
) -> Agent:
    max_turns = USUAL_MAX_TURNS if keys.max_turns is None else keys.max_turns
    if not 1 <= max_turns <= MOST_TURNS:
        raise SuiteError(f"`max_turns` must be from 1 to {MOST_TURNS:,}.", at("max_turns"))
    with errors_at(at("tools")):
        toolbox = Toolbox() if keys.tools is None else _read_tools(keys.tools, folder, at("tools"))
    toolbox.require_in(checks)
    if keys.calling == "native" and not toolbox.tools:
        raise SuiteError("`calling: native` needs `tools`. Add them.", at("calling"))
    teaches_text = any("Action Input:" in text for text in prompt.texts.values())
    in_text = keys.calling == "text" if keys.calling else teaches_text
    with errors_at(at("mocks")):
        return Agent(folder, toolbox, keys.mocks, max_turns, in_text)


def _read_tools(given: str | list[Any], folder: Folder, where: Where) -> Toolbox:
    written: Any = given
    if isinstance(given, str):
        where = Where(shown(folder.path / given))
        is_yaml = given.lower().endswith((".yaml", ".yml"))
        written = read_yaml(folder.locate(given)) if is_yaml else parse_json_file(folder.read(given), where)
    if isinstance(written, dict):
        written = written.get("tools", [written])
    if not isinstance(written, list) or not written:
        raise SuiteError("it lists no tools. Give each a `name`, `description` and `parameters`.", where)
    tools = []
    for index, item in enumerate(written):
        try:
            tools.append(read_tool(as_json(item)))
        except SuiteError as error:
            raise SuiteError(f"tool {index + 1}: {error.message}", place(written, index, where)) from None
    with errors_at(where):
        return Toolbox(tools)
