"""The files that `init` writes: suites for what it finds, or else an example."""

import json
import os
import re
from collections.abc import Callable
from functools import partial
from importlib.resources import files
from pathlib import Path

from stillgood.core.case import Case
from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.loading.cases.files import cases_from_files
from stillgood.loading.entry_points import EntryPoint, entry_points
from stillgood.loading.prompts.files import read_prompt
from stillgood.loading.script_entry_points import script_entry_points
from stillgood.loading.suite_keys import SourceKeys
from stillgood.loading.suites.discovery import is_promptfoo_name, is_suite_file
from stillgood.models.registry import open_model
from stillgood.store.files import Folder
from stillgood.text.syntax.fields import BRACED, names_in

TO_FILL_IN = "# Fill in"
NO_CASES = "cases: []"
LOCAL_WRITER = "local:HuggingFaceTB/SmolLM2-1.7B-Instruct"
_WRAPPER = "stillgood_target"
_MOST_OTHERS = 5
_EXAMPLE_FILES = ("stillgood.yaml", "triage.prompt.yaml", "tickets.csv")
_CASE_FOLDERS = ("tests", "fixtures")
_CASE_SUFFIXES = (".json", ".txt", ".md", ".eml", ".html", ".xml")
_PROMPT_SUFFIXES = (".md", ".txt")


def starter_files(root: Path, spec: ModelSpec | None, default_model: str) -> dict[str, str]:
    """Text by path. `spec` outranks a prompt's front matter, which outranks `default_model`."""
    if spec:
        open_model(spec, root)
    model = _model_as_yaml(spec) if spec else None
    return (
        _already_there(root, is_promptfoo_name)  # A suite of ours would hide it.
        or _suites_for_prompts(root, model, default_model)
        or _already_there(root, is_suite_file)
        or _suite_for_application(root, model)
        or _suites_for_bare_prompts(root, model, default_model)
        or _example(root, model)
    )


def _prompt_files(root: Path, pattern: str) -> list[Path]:
    found = sorted(path for path in root.glob(pattern) if path.suffix.lower() in _PROMPT_SUFFIXES)
    return [path for path in found if path.stem.lower() != "readme"]


def _suites_for_prompts(root: Path, model: str | None, default_model: str) -> dict[str, str]:
    prompts = _prompt_files(root, "prompts/*")
    write = partial(
        _suite_for, folder=Folder(root), model=model, default_model=default_model, alone=len(prompts) == 1
    )
    tested = [prompt for prompt in prompts if write(prompt, crowded=False)]
    # Prompts that share their fixtures cannot share their answers.
    sharing = [one for one in tested if not any((root / top / one.stem).is_dir() for top in _CASE_FOLDERS)]
    return {f"{one.stem}.stillgood.yaml": write(one, crowded=len(sharing) > 1) or "" for one in tested}


def _already_there(root: Path, is_named: Callable[[str], bool]) -> dict[str, str]:
    return dict.fromkeys(sorted(path.name for path in root.glob("*") if is_named(path.name)), "")


def _suite_for_application(root: Path, model: str | None) -> dict[str, str]:
    """It has no case, so it cannot pass, or cost anything, until it is filled in."""
    if not (found := entry_points(root) or script_entry_points(root)):
        return {}
    best, *others = found
    written = _wrapper_for(best) if best.owner else _script_wrapper_for(best) if best.is_positional else {}
    reference = next((f"{wrapper}:answer" for wrapper in written), f"{best.file}:{best.name}")
    lines = [f"{'python' if best.file.endswith('.py') else 'javascript'}: {_yaml(reference)}"]
    if others := [each for each in others if not each.owner][:_MOST_OTHERS]:
        lines += ["# These call a model too:", *(f"#   {each.file}:{each.name}" for each in others)]
    if model:
        lines.append(f"model: {model}")
    variables = ", ".join(f"{name}: ..." for name in best.parameters)
    lines += [
        "cases:",
        f"  {TO_FILL_IN} real inputs, each with words that a good answer holds.",
        f"  # - {{id: first, vars: {{{variables}}}, expected: ...}}",
        "checks:",
        "  - contains",
        "  - no_secrets",
        "",
    ]
    return {"stillgood.yaml": "\n".join(lines), **written}


def _suites_for_bare_prompts(root: Path, model: str | None, default_model: str) -> dict[str, str]:
    """They have no cases, which `draft` is to write."""
    prompts = _prompt_files(root, "prompts/*") or _prompt_files(root, "*[Pp][Rr][Oo][Mm][Pp][Tt]*")
    suites = {}
    for prompt in prompts:
        relative = prompt.relative_to(root).as_posix()
        lines = [f"prompt: {_yaml(relative)}"]
        if model or not read_prompt(relative, Folder(root)).model:
            lines.append(f"model: {model or default_model}  # Name the model that you ship on.")
        writer = model or f"{{id: {_yaml(LOCAL_WRITER)}, max_tokens: 200}}"
        lines += [f"judge_model: {writer}  # It writes the cases.", NO_CASES, "checks:", "  - no_secrets", ""]
        suites[f"{prompt.stem}.stillgood.yaml" if len(prompts) > 1 else "stillgood.yaml"] = "\n".join(lines)
    return suites


def _wrapper_for(method: EntryPoint) -> dict[str, str]:
    module = method.file.removeprefix("src/").removesuffix(".py").removesuffix("/__init__").replace("/", ".")
    given = ", ".join(method.parameters)
    passed = ", ".join(f"{name}={name}" for name in method.parameters)
    source = (
        f"from {module} import {method.owner}\n\n\n"
        f"def answer({given}):\n"
        f"    # Give {method.owner} whatever it needs.\n"
        f"    return {method.owner}().{method.name}({passed})\n"
    )
    return {f"{_WRAPPER}.py": source}


def _script_wrapper_for(function: EntryPoint) -> dict[str, str]:
    given = ", ".join(function.parameters)
    source = (
        f"import * as app from {json.dumps(f'./{function.file}', ensure_ascii=False)};\n\n"
        f"export const answer = ({{ {given} }}) => app.{function.name}({given});\n"
    )
    return {f"{_WRAPPER}.mjs": source}


def _example(root: Path, model: str | None) -> dict[str, str]:
    if taken := [name for name in _EXAMPLE_FILES if os.path.lexists(root / name)]:
        raise SuiteError(
            f"the example needs the name {taken[0]}, which is taken. Try `stillgood init example`."
        )
    example = {name: (files(__package__) / "example" / name).read_text("utf-8") for name in _EXAMPLE_FILES}
    if model:
        example["stillgood.yaml"] = re.sub(
            r"(?m)^model:\n(?:  .*\n)+", lambda _: f"model: {model}\n", example["stillgood.yaml"]
        )
    return example


def _suite_for(
    prompt: Path, folder: Folder, model: str | None, default_model: str, *, alone: bool, crowded: bool
) -> str | None:
    name, relative = prompt.stem, f"prompts/{prompt.name}"
    numbered = (folder.path / "tests" / name).is_dir()
    own = f"/{name}" if (folder.path / "fixtures" / name).is_dir() else ""
    suffix = next((one for one in _CASE_SUFFIXES if any(folder.path.glob(f"fixtures{own}/*{one}"))), None)
    if not (numbered or suffix):
        return None
    source = f"tests/{name}" if numbered else f"fixtures{own}/*{suffix}"
    file = read_prompt(relative, folder)
    cases = list(cases_from_files(SourceKeys(path=source), folder))
    placeholders = {variable for part in file.parts for variable in part.template.variables} - {"contract"}
    braced = {name for part in file.parts for name in names_in(BRACED, part.template.source)}
    if not placeholders and len(braced) == 1:  # Unless a variable has its name, it is taken for text.
        placeholders = braced
    unfilled = sorted(placeholders - {variable for case in cases for variable in case.vars})
    if not cases or not (numbered or own or alone or len(placeholders) == 1):
        return None

    lines = [f"prompt: {_yaml(relative)}"]
    if model or not file.model:
        lines.append(f"model: {model or default_model}  # Name the model that you ship on.")
    if len(unfilled) == 1:
        lines.append(f"cases: {{from: {_yaml(source)}, as: {unfilled[0]}}}")
    else:
        lines.append(f"cases: {_yaml(source)}")
    lines.append("checks:")
    if numbered:
        lines += _checks_of_expected(cases)
    else:
        lines.append("  # Each answer must match its file. `stillgood run --update` rewrites them.")
        apart = own or crowded or (folder.path / "expected" / name).is_dir()
        lines.append(f"  - golden: {_yaml(f'expected/{name}' if apart else 'expected')}")
    return "\n".join([*lines, "  - no_secrets", ""])


def _checks_of_expected(cases: list[Case]) -> list[str]:
    expected = [case.expected for case in cases if case.expected is not None]
    if not expected:
        return []
    lines = ["  - json"] if all(isinstance(value, dict | list) for value in expected) else []
    lines.append("  - equals:")
    if any(isinstance(value, dict | list) for value in expected):
        lines.append("    partial: true  # An answer may have properties that its file does not list.")
    return lines if len(expected) == len(cases) else [*lines, "    when: expected is defined"]


def _model_as_yaml(spec: ModelSpec) -> str:
    return f"{{id: {_yaml(spec.id)}, base_url: {_yaml(spec.base_url)}}}" if spec.base_url else _yaml(spec.id)


def _yaml(text: str) -> str:
    return text if re.fullmatch(r"\w[\w./*:@-]*\w", text) else json.dumps(text, ensure_ascii=False)
