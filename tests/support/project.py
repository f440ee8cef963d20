"""A scratch project, driven through the real command."""

import json
import os
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from textwrap import dedent

import yaml

from support.processes import run_module

REPOSITORY = Path(__file__).parents[2]
_OUTSIDE = ("CI", "GITHUB_", "GITLAB_", "OPENAI_", "AZURE_", "ANTHROPIC_", "GOOGLE_", "GEMINI_", "OLLAMA_")
_OUTSIDE += ("OPENROUTER_", "STILLGOOD_", "PYTEST_", "FORCE_COLOR", "NO_COLOR", "AWS_", "CLOUD_ML_")
_NO_METADATA_PROBES = {
    "AWS_EC2_METADATA_DISABLED": "true",
    "AZURE_TOKEN_CREDENTIALS": "EnvironmentCredential",
    "NO_GCE_CHECK": "true",
}


def clean_environment(**extra):
    """This process's environment, less whatever would change the product's behaviour."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith(_OUTSIDE)}
    return kept | _NO_METADATA_PROBES | extra


@dataclass
class Result:
    code: int
    text: str
    """Standard output, then standard error."""
    report: dict | None = None

    @property
    def cases(self):
        return {case["id"]: case for suite in self.report["suites"] for case in suite["cases"]}

    @property
    def statuses(self):
        return {name: case["status"] for name, case in self.cases.items()}

    @property
    def verdicts(self):
        """The checks of each case's first sample, in order."""
        return [check for case in self.cases.values() for check in case["samples"][0]["checks"]]


class Project:
    def __init__(self, path):
        self.path = path
        self.cold = False
        """Start a new interpreter for each command. For tests of start-up, imports and exit."""

    def write(self, name, content):
        """Write bytes, dedented text, or data as YAML or JSON."""
        path = self.path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".py":  # Python would miss an edit that keeps the size and the second.
            shutil.rmtree(path.with_name("__pycache__"), ignore_errors=True)
        if isinstance(content, dict | list):
            content = (
                json.dumps(content) if name.endswith(".json") else yaml.safe_dump(content, sort_keys=False)
            )
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return path

    def read(self, name):
        return (self.path / name).read_text(encoding="utf-8")

    def suite(self, **keys):
        return self.write("stillgood.yaml", keys)

    def start(self, *args, env=None):
        return subprocess.Popen(
            [sys.executable, "-m", "stillgood", *map(str, args)],
            cwd=self.path,
            env=clean_environment(**(env or {})),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )

    def cli(self, *args, env=None, stdin=""):
        done = self.run_module("stillgood", args, env or {}, stdin)
        assert "Traceback (most recent call last)" not in done.stderr, done.stderr
        return Result(done.returncode, done.stdout + done.stderr)

    def run_module(self, program, args, env, stdin=""):
        env = clean_environment(**env)
        return run_module(program, args, cwd=self.path, env=env, stdin=stdin, cold=self.cold)

    def run(self, *args, env=None):
        """`stillgood run`, with its JSON report."""
        report = self.path / "last-report.json"
        result = self.cli("run", *args, "--report", report, env=env)
        if report.exists():
            result.report = json.loads(report.read_bytes())
            report.unlink()
        return result

    def git(self, *args):
        identity = [
            "-c",
            "user.name=Test",
            "-c",
            "user.email=test@example.com",
            "-c",
            "init.defaultBranch=main",
        ]
        done = subprocess.run(
            ["git", *identity, *args], cwd=self.path, check=True, capture_output=True, text=True
        )
        return done.stdout.strip()

    def commit(self):
        if not (self.path / ".git").exists():
            self.git("init")
        self.git("add", "-A")
        self.git("commit", "-m", "Change")
