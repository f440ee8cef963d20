"""The Action's own steps against a stand-in for GitHub's API, and the workflows that we hand out."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest
import yaml
from support.awkward_text import PRIVATE, leaks
from support.project import REPOSITORY, Project, clean_environment
from support.server import Reply

ACTION = yaml.safe_load((REPOSITORY / "action.yml").read_text(encoding="utf-8"))
MARKER = "<!-- stillgood: stillgood -->"
BOT, PERSON = {"login": "github-actions[bot]", "type": "Bot"}, {"login": "someone", "type": "User"}
THREAD = "/repos/acme/app/issues/7/comments"
PATH = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"


class GitHub:
    """One pull request's comments."""

    def __init__(self):
        self.comments, self.user, self.refusal = [], BOT, None

    def add(self, user, body):
        self.comments.append({"id": len(self.comments), "user": user, "body": body})

    def __call__(self, request):
        url = urlsplit(request.path)
        assert request.headers["authorization"] == "Bearer test-token"
        if url.path == "/user":
            return (
                Reply({"message": "Resource not accessible"}, 403) if self.user is BOT else Reply(self.user)
            )
        if (request.method, url.path) == ("GET", THREAD):
            query = {name: int(values[0]) for name, values in parse_qs(url.query).items()}
            size = min(100, query.get("per_page", 30))
            return Reply(self.comments[size * (query.get("page", 1) - 1) :][:size])
        if self.refusal or len(request.body["body"]) > 65_536:
            return Reply({"message": "Refused"}, self.refusal or 422)
        if (request.method, url.path) == ("POST", THREAD):
            self.add(self.user, request.body["body"])
            return Reply(self.comments[-1], 201)
        assert request.method == "PATCH"
        comment = self.comments[int(url.path.removeprefix("/repos/acme/app/issues/comments/"))]
        comment["body"] = request.body["body"]
        return Reply(comment)


def answers(project, answer):
    project.write("cases.jsonl", json.dumps({"id": "first", "a": answer}) + '\n{"id": "second", "a": "yes"}')
    project.suite(output="{{ a }}", cases="cases.jsonl", checks=[{"equals": "yes"}])


class Job:
    """A shallow checkout of a pull request that breaks a case, and a runner for the Action's shell steps."""

    def __init__(self, path, server):
        origin = Project(path / "origin")
        answers(origin, "yes")
        origin.commit()
        origin.git("checkout", "-b", "edit")
        answers(origin, PRIVATE)
        origin.commit()
        Project(path).git("clone", "--depth=1", "--branch=edit", origin.path.as_uri(), "work")
        self.work, self.temp = Project(path / "work"), Project(path)
        self.event = {"pull_request": {"number": 7, "head": {"sha": "c0ffee1"}}}
        self.github = server.script = GitHub()
        self._api = server.url
        self.variables = {}

    def run(self, **inputs):
        values = {
            "github.base_ref": "main",
            "github.token": "test-token",
            "github.workspace": str(self.work.path),
        }
        values["steps.upload.outputs.artifact-url"] = "https://github.example/artifact"

        def fill(text):
            return re.sub(r"\$\{\{ (\S+) \}\}", lambda found: values[found[1]], text)

        for name, spec in ACTION["inputs"].items():
            values[f"inputs.{name}"] = inputs.get(name, fill(spec["default"]))
        self.log = ""
        for step in ACTION["runs"]["steps"][1:]:  # The package is installed already.
            if step.get("id") == "upload":
                self.uploads = [Path(line) for line in fill(step["with"]["path"]).splitlines()]
            if "run" in step:
                done, outputs = self._step(
                    step["run"], {name: fill(text) for name, text in step["env"].items()}
                )
                values |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs}
                self.log += done.stdout + done.stderr
                assert done.returncode == 0 or step is ACTION["runs"]["steps"][-1], self.log
        return done.returncode

    def _step(self, script, variables):
        outputs = self.temp.write("outputs", "")
        runner = {
            "GITHUB_ACTIONS": "true",
            "GITHUB_ACTION_PATH": str(REPOSITORY),
            "GITHUB_API_URL": self._api,
            "GITHUB_EVENT_PATH": str(self.temp.write("event.json", self.event)),
            "GITHUB_OUTPUT": str(outputs),
            "GITHUB_REPOSITORY": "acme/app",
            "GITHUB_RUN_ID": "1",
            "GITHUB_SERVER_URL": "https://github.example",
            "GITHUB_WORKSPACE": str(self.work.path),
            "RUNNER_TEMP": str(self.temp.path),
        }
        done = bash(script, self.work.path, **runner, **variables, **self.variables)
        return done, [line.split("=", 1) for line in outputs.read_text().splitlines()]


def bash(script, folder, **variables):
    environment = clean_environment(PATH=PATH, no_proxy="127.0.0.1", **variables)
    command = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c", script]
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, encoding="utf-8")


@pytest.fixture
def job(tmp_path, server):
    return Job(tmp_path, server)


def test_one_comment_follows_the_pull_request_from_red_to_green_to_broken(job):
    job.github.add(PERSON, f"{MARKER}\nI typed the marker.")
    job.github.add(BOT, "<!-- stillgood: another-job -->")
    job.github.add(None, "From a deleted account.")
    for _ in range(200):
        job.github.add(BOT, f"Another tool, quoting {MARKER}")
    others = [dict(comment) for comment in job.github.comments]

    assert job.run() == 1
    (ours,) = job.github.comments[len(others) :]
    assert ours["body"].startswith(f"{MARKER}\n## ❌ Failed")
    assert all(
        part in ours["body"] for part in ("Regressed (1)", "`origin/main`", "example/artifact", "c0ffee1")
    )
    assert not leaks(job.log + ours["body"] + "".join(path.read_text("utf-8") for path in job.uploads))
    assert [path.suffix for path in job.uploads] == [".html", ".md", ".xml"]
    assert (job.work.path / ".stillgood").is_dir()

    answers(job.work, "yes")
    assert job.run() == 0
    assert "Still good" in ours["body"]

    job.work.write("stillgood.yaml", "chekcs: []")
    assert job.run() == 2
    assert "Could not run" in ours["body"]
    assert job.github.comments == [*others, ours]


def test_a_personal_token_edits_only_that_persons_comment(job):
    job.github.user = PERSON
    job.github.add(BOT, MARKER)
    job.github.add(PERSON, MARKER)
    assert job.run() == 1
    assert ["Failed" in comment["body"] for comment in job.github.comments] == [False, True]


@pytest.mark.parametrize(
    ("refusal", "said"), [(403, "::notice::No comment"), (502, "::warning::The comment")]
)
def test_a_read_only_token_or_an_outage_leaves_the_verdict_alone(job, refusal, said):
    job.github.refusal = refusal
    answers(job.work, "yes")
    assert job.run() == 0
    assert said in job.log


def test_a_checkout_is_marked_as_safe_only_where_it_is_another_user_s(job):
    settings = job.temp.path / "gitconfig"
    job.variables = {"GIT_CONFIG_GLOBAL": str(settings), "GIT_CONFIG_NOSYSTEM": "1"}
    assert job.run() == 1 and not settings.exists()
    job.variables["GIT_TEST_ASSUME_DIFFERENT_OWNER"] = "1"
    assert "git status" in job.work.cli("run", "--against", "HEAD", env=job.variables).text
    assert job.run() == 1, job.log
    assert "Regressed (1)" in job.github.comments[0]["body"] and job.work.path.name in settings.read_text()


def test_a_nightly_run_has_no_base_and_no_comment(job, server):
    job.event = {"schedule": "17 3 * * *"}
    assert job.run(against="", args="--fresh -k 'second'") == 0
    assert not server.requests


@pytest.mark.parametrize(
    "inputs",
    [
        {"args": "-k '$(touch ran)' -k `touch\\ ran`"},
        {"args": "-k 'open"},
        {"args": "--dry-run"},
        {"against": "$(touch ran)"},
    ],
)
def test_bad_inputs_are_never_green_and_never_run(job, inputs):
    assert job.run(**inputs) == 2
    assert not (job.work.path / "ran").exists()


def test_no_expression_is_pasted_into_a_script():
    assert not [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")]


def test_init_fits_the_workflow_to_the_suites_and_overwrites_nothing(project):
    project.git("init")
    assert "replace OWNER" in project.cli("init", "my evals", "--github").text
    path = ".github/workflows/stillgood.yml"
    step = yaml.safe_load(project.read(path))["jobs"]["stillgood"]["steps"][-1]
    assert (step["with"]["working-directory"], step["with"]["extras"], step.get("env")) == (
        "my evals",
        "local",
        None,
    )
    project.write(path, "mine")
    assert "replace OWNER" not in project.cli("init", "my evals", "--github").text
    assert project.read(path) == "mine"


def test_the_example_is_what_init_writes_and_actionlint_accepts_it_with_the_action(project, program):
    project.git("init")
    project.cli("init", "--github", "--model", "anthropic:claude-haiku-5-5")
    workflow = project.read(".github/workflows/stillgood.yml")
    assert workflow == (REPOSITORY / "examples/ci/github.yml").read_text(encoding="utf-8")
    # Only of a local action does it check the metadata, and the inputs that it is given.
    shutil.copy(REPOSITORY / "action.yml", project.path)
    project.write(".github/workflows/local.yml", workflow.replace("OWNER/stillgood@main", "./"))
    done = subprocess.run([program("actionlint")], cwd=project.path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_the_gitlab_script_compares_with_the_base_and_writes_its_artifacts(project):
    answers(project, "yes")
    project.commit()
    answers(project, "no")
    example = yaml.safe_load((REPOSITORY / "examples/ci/gitlab-ci.yml").read_text(encoding="utf-8"))[
        "stillgood"
    ]
    base = project.git("rev-parse", "HEAD")
    done = bash("\n".join(example["script"]), project.path, CI="true", CI_MERGE_REQUEST_DIFF_BASE_SHA=base)
    assert done.returncode == 1, done.stderr
    assert 'type="regressed"' in project.read(example["artifacts"]["reports"]["junit"])
    assert '"masked":true' in project.read(*example["artifacts"]["paths"])
    assert example["cache"]["unprotect"] is True

    # The target broke the case after the branch left it, and the pipeline tests their merge.
    project.commit()
    bases = {"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}
    bases["CI_MERGE_REQUEST_TARGET_BRANCH_SHA"] = project.git("rev-parse", "HEAD")
    project.write("README.md", "The branch's only change.")
    project.commit()
    done = bash("\n".join(example["script"]), project.path, CI="true", **bases)
    assert done.returncode == 0, done.stdout
