import json

import pytest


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
        result = project.run()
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
        result = project.run()
        assert result.code == 2, result.text
        return " ".join(result.text.split())

    return run
