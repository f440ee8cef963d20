"""LangChain's prompts, as `save` and `dumps` write them."""

from typing import Any, NoReturn

from msgspec import structs

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError
from stillgood.loading.prompts.file import PromptFile, Source, mapping_at
from stillgood.loading.prompts.message_lists import message_parts
from stillgood.loading.prompts.settings import style_named
from stillgood.loading.suite_keys import MessageKeys
from stillgood.store.yaml_tree import as_json
from stillgood.targets.conversations import ROLES
from stillgood.text.syntax.template import PromptTemplate, Syntax


def is_langchain(written: dict[str, Any]) -> bool:
    names = written.get("input_variables")
    lists_names = isinstance(names, list) and all(isinstance(name, str) for name in names)
    return "lc" in written or "_type" in written or (lists_names and "template" in written)


def read_langchain(written: dict[str, Any], source: Source, role: Role | None) -> PromptFile:
    kind, keys = _unwrapped(as_json(written))
    defaults = mapping_at(keys, "partial_variables")
    if kind == "ChatPromptTemplate":
        return _chat(keys, source, defaults)
    source = _in_its_style(keys, source)
    if kind in ("prompt", "PromptTemplate"):
        text = _text(keys, "template", source)
    elif kind == "few_shot" and isinstance(keys.get("examples"), list) and source.syntax.style == "python":
        text = _few_shot(keys, source)
    else:
        _refuse(kind, source)
    return PromptFile([source.part(text, role, defaults)])


def _chat(keys: dict[str, Any], source: Source, defaults: dict[str, Any]) -> PromptFile:
    messages, sources, listed = [], [], keys.get("messages")
    for kind, message in map(_unwrapped, listed if isinstance(listed, list) else ()):
        role = ROLES.get(str(message.get("role") or kind.partition("Message")[0].lower()))
        prompt = _unwrapped(message.get("prompt"))[1]
        if kind == "MessagesPlaceholder" and not message.get("n_messages"):
            name = str(message.get("variable_name") or "")
            messages.append(MessageKeys(type="placeholder", name=name))
            defaults |= {name: []} if message.get("optional") else {}
        elif role and ("template" in prompt or "content" in message):
            messages.append(MessageKeys(role, prompt.get("template", message.get("content"))))
        else:
            _refuse(kind, source)
        sources.append(_in_its_style(prompt, source) if prompt else source.written("none"))
    parts = message_parts(messages, source, sources)
    return PromptFile([structs.replace(part, defaults=defaults) for part in parts])


def _few_shot(keys: dict[str, Any], source: Source) -> str:
    text = _text(mapping_at(keys, "example_prompt"), "template", source)
    example = PromptTemplate(text, source.where, Syntax(style="python"))
    examples = [example.render(mapping_at(one)) for one in keys["examples"]]
    prefix = _text(keys, "prefix", source) if keys.get("prefix") or keys.get("prefix_path") else ""
    pieces = [prefix, *examples, _text(keys, "suffix", source)]
    return str(keys.get("example_separator", "\n\n")).join(filter(None, pieces))


def _unwrapped(written: Any) -> tuple[str, dict[str, Any]]:
    """An object's class or type, and its fields."""
    keys = mapping_at(written)
    if "lc" in keys and isinstance(keys.get("id"), list) and keys["id"]:
        return str(keys["id"][-1]), mapping_at(keys, "kwargs")
    return str(keys.get("_type", "prompt")), keys


def _in_its_style(keys: dict[str, Any], source: Source) -> Source:
    return source.written(style_named(keys.get("template_format", "f-string"), source.where))


def _text(keys: dict[str, Any], key: str, source: Source) -> str:
    if path := keys.get(f"{key}_path"):
        return source.folder.read(source.beside(str(path)))
    if not isinstance(text := keys.get(key), str):
        raise SuiteError(f"this LangChain prompt has no text under `{key}`. Add it.", source.where)
    return text


def _refuse(kind: str, source: Source) -> NoReturn:
    raise SuiteError(
        f"this LangChain `{kind}` cannot be rendered here. Write it as a list of `role` and `content`, "
        "or test the code that renders it, with `python`.",
        source.where,
    )
