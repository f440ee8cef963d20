"""The steps of a GitHub workflow that set up Node and install a project's packages."""

import json
import re
from pathlib import Path

from stillgood.store.git import git

_USES_NODE = r"""\b(?:javascript|transform\w*|node|np[mx]|tsx)\b|\w\.[cm]?[jt]sx?\b"""
_SET_UP = """\
      - uses: actions/setup-node@v6
        with:
          node-version: "24"
          package-manager-cache: false
"""
_INSTALLS = {
    "pnpm-lock.yaml": "corepack enable && pnpm install --frozen-lockfile",
    "yarn.lock": "corepack enable && yarn install",
    "bun.lock": "npx --yes bun install --frozen-lockfile",
    "package-lock.json": "npm ci",
    "npm-shrinkwrap.json": "npm ci",
    "package.json": "npm install",
}


def node_steps(texts: dict[Path, str], root: Path) -> str:
    """For those of these suites whose text names JavaScript. `root` is the top of the repository."""
    users = [file for file, text in texts.items() if re.search(_USES_NODE, re.sub(r"(?m)^\s*#.*", "", text))]
    steps = [_SET_UP] if users else []
    for file in sorted({found for user in users if (found := _install_file(user.resolve(), root))}):
        steps.append(f"      - run: {_INSTALLS[file.name]}\n")
        if file.parent != root:
            folder = json.dumps(file.parent.relative_to(root).as_posix(), ensure_ascii=False)
            steps.append(f"        working-directory: {folder}\n")
    return "".join(steps)


def _install_file(suite: Path, root: Path) -> Path | None:
    """The nearest lock file that a checkout will have, or else the nearest package.json."""
    files = [folder / name for folder in suite.parents if folder.is_relative_to(root) for name in _INSTALLS]
    files = [file for file in files if file.is_file() and not git(root, "check-ignore", str(file))]
    return min(files, key=lambda file: file.name == "package.json", default=None)
