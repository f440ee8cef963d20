"""The workflow that `init --github` writes, fitted to the suites that it will run."""

import json
import re
from pathlib import Path

from stillgood.cli.node_steps import node_steps
from stillgood.cli.promptfoo_secrets import variables_needed, whole_text
from stillgood.loading.suites.discovery import find_suites, is_promptfoo_name
from stillgood.loading.suites.extends import bases_of
from stillgood.store.files import read_text
from stillgood.store.git import git

_SECRETS = {
    "anthropic": ["ANTHROPIC_API_KEY"],
    "azure": ["AZURE_OPENAI_API_KEY", "AZURE_OPENAI_ENDPOINT"],
    "bedrock": ["AWS_BEARER_TOKEN_BEDROCK", "AWS_REGION"],
    "gemini": ["GEMINI_API_KEY"],
    "openai": ["OPENAI_API_KEY"],
    "openrouter": ["OPENROUTER_API_KEY"],
}
_START = """\
name: stillgood

on:
  pull_request:
  # Fills the cache that pull requests start from.
  push:
    branches: [main, master]
  # Asks the model again each night, to catch it changing under an unchanged prompt.
  schedule:
    - cron: "17 3 * * *"
  workflow_dispatch:

permissions:
  contents: read
  pull-requests: write

# A slow run must not overwrite the comment of a later one.
concurrency:
  group: stillgood-${{ github.event_name }}-${{ github.ref }}

jobs:
  stillgood:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v6
      - uses: actions/setup-python@v6
        with:
          python-version: "3.13"
"""
_ACTION = """\
      # If the suites call your own code, install it here.
      - uses: OWNER/stillgood@main # Replace OWNER, and pin a commit.
        with:
          args: ${{ github.event_name == 'schedule' && '--fresh' || '' }}
"""


def workflow_for(folder: Path) -> tuple[Path, str]:
    """Where the workflow for the suites in `folder` belongs, and its text."""
    folder, here = folder.resolve(), Path.cwd().resolve()
    top = git(folder, "rev-parse", "--show-toplevel")
    root = Path(top).resolve() if top else here if folder.is_relative_to(here) else folder
    # A prompt's front matter may name the model. Reading text spares a half-written suite an error here.
    files = find_suites([folder])
    configs = [file for file in files if is_promptfoo_name(file.name)]
    files = [file for file in files if file not in configs]
    files += {base for suite in files for base in bases_of(suite) if base.is_file()}
    texts = {file: read_text(file) for file in files} | {file: whole_text(file) for file in configs}
    files += [*folder.glob("prompts/*.md"), *folder.glob("prompts/*.txt")]
    text = "\n".join(map(read_text, files))
    services = set(re.findall(r"""\b(?:model|judge_model|id): *["']?([a-z]+):""", text))
    secrets = {name for service in services for name in _SECRETS.get(service, [])}
    secrets.update(re.findall(r"""(?:\bapi_key_env: *["']?|\$\{env:)([A-Za-z_]\w*)""", text))
    secrets.update(*map(variables_needed, configs))

    lines = []
    if folder != root:
        relative = json.dumps(folder.relative_to(root).as_posix(), ensure_ascii=False)
        lines.append(f"          working-directory: {relative}")
    checks = set(re.findall(r"[-{] *(?:not_)?(similar|means|language)\b *(?::|$)", text, re.MULTILINE))
    needs = {"language": "language" in checks, "local": "local" in services or checks - {"language"}}
    needs |= {cloud: cloud in services for cloud in ("bedrock", "vertex")}
    needs["parquet"] = ".parquet" in text
    if extras := ",".join(extra for extra, is_needed in needs.items() if is_needed):
        lines.append(f"          extras: {extras}")
    if secrets:
        lines.append("        env:")
        lines += [f"          {name}: ${{{{ secrets.{name} }}}}" for name in sorted(secrets)]
    workflow = _START + node_steps(texts, root) + _ACTION + "".join(line + "\n" for line in lines)
    return root / ".github/workflows/stillgood.yml", workflow
