"""From a prompt's path to the reader of its format."""

import posixpath
import re
from pathlib import PurePath

from stillgood.core.chat import Role
from stillgood.core.errors import SuiteError, Where
from stillgood.loading.prompts.file import PromptFile, Source
from stillgood.loading.prompts.front_matter import DATA_SUFFIXES, FrontMatter
from stillgood.loading.prompts.text import read_text_prompt
from stillgood.store.files import Folder, shown
from stillgood.text.syntax.template import Placeholders, Syntax

_WITH_A_KEY = r"(?i)(.+?\.(?:ya?ml|json|toml))#(.+)"
_CODE_SUFFIXES = (".py", ".js", ".mjs", ".ts")
_AS_JSON = r'(?s)\s*(?:\[\s*\{\s*"role"\s*:.*\}\s*\]|\{\s*"(?:model|messages)"\s*:.*"role"\s*:.*\})\s*\Z'
_ENDS_ON_A_PLACEHOLDER = r"\{\s*\w+\s*\}+\s*\Z"
_AS_YAML = r"(?:messages:\s+)?- role: |model: \S+\n(?s:.*?)(?m:^)(?:messages|prompt|template|system):"


def read_prompt(
    address: str, folder: Folder, role: Role | None = None, placeholders: Placeholders | None = None
) -> PromptFile:
    """The prompt in `FILE` or `FILE#key.path`. One that is a single text gets `role`."""
    if "\n" in address or "{{" in address:
        raise SuiteError("this key takes a file's path. To write the prompt in the suite, use `messages`.")
    relative, key = found.groups() if (found := re.fullmatch(_WITH_A_KEY, address)) else (address, "")
    path = PurePath(relative)
    suffix, where = path.suffix.lower(), Where(shown(folder.path / relative), 1)
    front = FrontMatter(folder.read(relative), where, suffix)
    name = f"{path.as_posix()}#{key}" if key else path.as_posix()
    source = Source(name, front.start, folder, Syntax(folder=posixpath.dirname(path.as_posix())))
    file = _read(front, source.declaring(front.placeholders or placeholders), suffix, key, role)
    for part in file.parts:
        for included, text in part.template.syntax.included.items():
            _refuse_front_matter(text, Where(shown(folder.path / included), 1))
    file.model = file.model or front.model
    file.settings = front.settings | file.settings
    file.changelog = front.changelog + file.changelog
    return file


def _refuse_front_matter(text: str, where: Where) -> None:
    """An included file is sent whole, as Jinja would send it."""
    suffix = PurePath(where.file).suffix.lower()
    if suffix not in DATA_SUFFIXES and FrontMatter(text, where, suffix).is_of_a_prompt:
        raise SuiteError(
            "this file is included, so its front matter would be sent as text. Move that to the prompt's own "
            "file. If it is meant for the model, put it between {% raw %} and {% endraw %}.",
            where,
        )


def _read(front: FrontMatter, source: Source, suffix: str, key: str, role: Role | None) -> PromptFile:
    if not (suffix in DATA_SUFFIXES or role or source.syntax.declared):
        suffix = _by_content(front.body, suffix, source)
    if suffix in DATA_SUFFIXES and front.body.strip():
        from stillgood.loading.prompts.data import read_data

        return read_data(front.body, source, suffix, key, role) or read_text_prompt(front, source, role)
    if suffix == ".prompty":
        from stillgood.loading.prompts.prompty import read_prompty

        return read_prompty(front, source)
    if suffix in (".prompt", ".hbs", ".handlebars"):
        from stillgood.loading.prompts.dotprompt import is_dotprompt, read_dotprompt

        if is_dotprompt(front):
            return read_dotprompt(front, source, role)
    return read_text_prompt(front, source, role)


def _by_content(text: str, suffix: str, source: Source) -> str:
    """The suffix of its format. Settings and message lists are kept in `.txt`, `.prompt` and `.j2` too."""
    if suffix in _CODE_SUFFIXES:
        raise SuiteError(
            "this is code, which would be sent as it is. Test its function with `python` or `command`, or "
            "move the prompt to a file of its own. To send the code, say how `placeholders` are written.",
            source.where,
        )
    if '"role"' in text and re.match(_AS_JSON, text) and not re.search(_ENDS_ON_A_PLACEHOLDER, text):
        return ".json"
    is_yaml = text.startswith(("- role", "messages:", "model:")) and re.match(_AS_YAML, text)
    return ".yaml" if is_yaml else suffix
