import json
import os
import sys
from contextlib import chdir
from subprocess import CompletedProcess
from unittest import mock

import pytest
from click.testing import CliRunner
from support.project import Project, clean_environment

from stillgood.cli import stillgood


class InProcess(Project):
    """A project whose commands run in this process."""

    def run_module(self, program, args, env, stdin=""):
        with (
            chdir(self.path),
            mock.patch.dict(os.environ, clean_environment(**env), clear=True),
            mock.patch.object(sys, "path", list(sys.path)),
        ):
            done = CliRunner().invoke(stillgood, list(map(str, args)), stdin, catch_exceptions=False)
        return CompletedProcess(args, done.exit_code, done.stdout, done.stderr)


@pytest.fixture
def verdicts(project):
    """One run over rows of (check as YAML, answer, "outcome[: part of the reason]"[, case keys])."""

    def run(*rows):
        lines = ['output: "{{ response }}"', "cases:"]
        for number, (check, answer, _, *more) in enumerate(rows):
            keys = more[0] if more else {}
            text = answer if isinstance(answer, str) else json.dumps(answer)
            keys = keys | {"id": f"row-{number}", "vars": keys.get("vars", {}) | {"response": text}}
            item = check if check.isidentifier() else f"{{{check}}}"
            lines.append(
                f"  - {json.dumps(keys, ensure_ascii=False)[:-1]}, checks: [{item}, chars: {{min: 0}}]}}"
            )
        project.write("stillgood.yaml", "\n".join(lines).encode())
        result = InProcess(project.path).run()
        assert result.report, result.text
        wrong = []
        for number, (check, answer, wanted, *_) in enumerate(rows):
            verdict = result.cases[f"row-{number}"]["samples"][0]["checks"][0]
            outcome, _, reason = wanted.partition(": ")
            if verdict["outcome"] != outcome or reason not in verdict["reason"]:
                wrong.append(
                    f"{check} on {answer!r}: wanted {wanted}, got {verdict['outcome']}: {verdict['reason']}"
                )
        assert not wrong, "\n".join(wrong)
        return result

    return run


@pytest.fixture
def refusal(project):
    """What a run says of one faulty check, written on line 4."""

    def run(check, case="{id: one, vars: {response: hi, blank: ''}}"):
        suite = f'output: "{{{{ response }}}}"\ncases: [{case}]\nchecks:\n  - {check}\n'
        project.write("stillgood.yaml", suite)
        result = InProcess(project.path).run()
        assert result.code == 2, result.text
        return " ".join(result.text.split())

    return run
