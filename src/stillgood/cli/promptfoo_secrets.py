"""The environment variables that a config needs. Its text is searched, so none of its code is run."""

import re
from pathlib import Path

from stillgood.loading.promptfoo.assertions import CLASSES
from stillgood.loading.promptfoo.models.spec import KINDS
from stillgood.store.files import read_text


def whole_text(config: Path) -> str:
    """With the data files that it names, and without comments."""
    text = read_text(config)
    named = (config.parent / name for name in re.findall(r"file://([^\n\"'*]+?\.(?:ya?ml|json))\b", text))
    return re.sub(r"(?m)^\s*#.*", "", "\n".join([text, *map(read_text, filter(Path.is_file, named))]))


def variables_needed(config: Path) -> set[str]:
    text = whole_text(config)
    kinds = (kind for prefix, kind in KINDS.items() if re.search(rf"(?<![\w/:]){prefix}\w", text))
    keys = {name for kind in kinds for name in kind.key_variables.split()[:1]}
    types = set(re.findall(r"""\btype"?: *["']?(?:not-)?([\w-]+)""", text)) & CLASSES.keys()
    names_no_judge = not re.search(r"""\b(?:provider|grader)"?:""", text)
    if names_no_judge and any("provider" in CLASSES[name].takes for name in types):
        keys |= set() if keys & {"ANTHROPIC_API_KEY", "GOOGLE_API_KEY"} else {"OPENAI_API_KEY"}
    return keys | set(re.findall(r"""(?:\{\{-?\s*env(?:\.|\[["'])|\bapiKeyEnvar"?: *["']?)(\w+)""", text))
