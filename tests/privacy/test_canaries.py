"""Plants values, then searches every stream and file that each command writes."""

import json
import re
from textwrap import dedent
from urllib.parse import quote

import pytest
from support.project import Result
from support.pytest_project import PytestProject
from support.review import Refusal, Reviewing
from support.server import Reply, chat
from support.suites import calls
from support.tapped import PLAIN, application

from stillgood.cli import COMMANDS

# None of the keys has a form that a detector knows.
KEYS = {
    "MODEL_PASS_": "own9f8e7d6c5b4a/x+y",
    "BILLING_TOKEN": "env1a2b3c4d5e6f",
    "VAULT_KEY": "dot7q6w5e4r3t2y1u",
}
CARD, PHONE, PASSWORD = "4539 1488 0343 6467", "4158675309", "Tr0ub4dor&3"
SECRET = ["own9f8e7d6c5b4a", "env1a2b3c4d5e6f", "dot7q6w5e4r3t2y1u"]
PERSONAL = ["4539 1488", "4539%201488", PHONE, "Tr0ub4dor"]
SAID_KEYS = " ".join(f"{key} {quote(key, safe='')}" for key in KEYS.values())
REPORTS = [word for kind in ("json", "md", "xml", "csv", "html") for word in ("--report", f"out/r.{kind}")]
LOCAL = {name: KEYS[name] for name in ("MODEL_PASS_", "BILLING_TOKEN")}
CI = LOCAL | {"CI": "true", "GITHUB_ACTIONS": "true", "GITHUB_STEP_SUMMARY": "summary.md"}


class Searched(PytestProject):
    """A project that knows which files are the user's own."""

    def __init__(self, path):
        super().__init__(path)
        self.own = set()
        self.write(".env", f"VAULT_KEY={KEYS['VAULT_KEY']}\n")

    def write(self, name, content):
        self.own.add(path := super().write(name, content))
        return path

    def holding(self, needles, result):
        """The names of the files that hold any of `needles`, and `output` if that does."""
        files = (path for path in self.path.rglob("*") if path.is_file() and path not in self.own)
        named = {path.relative_to(self.path).as_posix(): path.read_bytes() for path in files}
        named = {
            name: data for name, data in named.items() if ".git/" not in name and "__pycache__" not in name
        }
        return {
            name
            for name, data in (named | {"output": result.text.encode()}).items()
            if any(needle.encode() in data or needle in name for needle in needles)
        }


@pytest.fixture
def project(tmp_path):
    return Searched(tmp_path)


def write_suite(project, server, checks, prompt="Be kind.\nBe brief.\n{{ input }}", **keys):
    model = server.model | {"api_key_env": "MODEL_PASS_"}
    variables = {"phone": PHONE, "password": PASSWORD}
    cases = [{"id": name, "vars": {"input": name, **variables}} for name in ("ann", "bob")]
    project.write("prompt.md", prompt)
    project.suite(prompt="prompt.md", model=model, judge_model=model, cases=cases, checks=checks, **keys)


def write_conversation(project, server):
    model = server.model | {"api_key_env": "MODEL_PASS_"}
    steps = [
        {"user": "Hello"},
        {"user": {"plays": "A customer.", "turns": 1}},
        {"checks": [{"contains": "absent"}]},
    ]
    project.write("prompt.md", "Be kind.")
    case = {"id": "cy", "vars": {"phone": PHONE, "password": PASSWORD}, "steps": steps}
    project.suite(prompt="prompt.md", model=model, judge_model=model, cases=[case])


def review_on_the_web(project, env, note):
    """Labels an answer that may not go in `rejects`. The result has all that was served and printed."""
    web, suite = Reviewing(project, env=env), project.read("stillgood.yaml")
    try:
        answer = web.load().upcoming()[0]
        served = [web.data, answer, web.label(answer, "fail", note=note), web.post("agreement")]
        with pytest.raises(Refusal, match="personal data"):
            web.post("add_reject", id=answer["id"])
    finally:
        errors = web.kill()
    assert project.read("stillgood.yaml") == suite and project.read("stillgood.labels.jsonl")
    return Result(0, json.dumps(served) + errors)


@pytest.mark.parametrize("env", [LOCAL, CI], ids=["local", "ci"])
def test_no_command_writes_a_key_or_posts_personal_data(project, server, env):
    personal = f"{CARD} {quote(CARD)} {PHONE} {PASSWORD}"
    said = f"{SAID_KEYS} {personal}"

    # The first holds keys, the second fails today, and the third is kept.
    proposals = iter([(said, "fine"), (f"Is {CARD} on file?", "absent"), ("Tell me a joke", "fine")])

    def reply(request):
        if "Instruction: Be kind." in request.prompt:
            text, sought = next(proposals)
            return json.dumps({"vars": {"input": text}, "check": {"contains": [sought]}})
        if "joke" in request.prompt and "kind" not in request.prompt:
            return said
        if "Criterion" in request.prompt:
            return json.dumps({"reason": said, "verdict": "pass"})
        if "crash" in request.prompt:
            return Reply({"error": {"message": said}}, 400)
        return chat(f"{'bad' if 'rude' in request.prompt else 'fine'} {said}", reasoning=said)

    server.script, ran = reply, set()
    # These stay on the machine that ran them, and hold answers as they came.
    unposted = r"\.stillgood/|\.json$"

    def run(*args, code=None, stdin=""):
        result = project.cli(*args, env=env, stdin=stdin)
        assert result.code in ((0, 1) if code is None else (code,)), result.text
        search(result, args)
        return result

    def search(result, args):
        assert not project.holding(SECRET, result), args
        if env is CI:
            found = project.holding(PERSONAL, result)
            posted = {name for name in found if "baseline" in name or not re.search(unposted, name)}
            # These copy from the user's own cases.
            assert not posted - {"hard.yaml", "drafted.yaml", "scripted.yaml"}, args
        ran.add(args[0])

    checks = [{"not_contains": "bad"}, {"judge": "It is kind."}]
    write_suite(project, server, checks)
    run("run", "--dry-run")
    run("run", "-v", *REPORTS, code=0)
    run("accept", code=0)
    run("coverage", "--samples", "1", *REPORTS)
    drafted = run("draft", *REPORTS, code=0)
    assert "holds a key" in drafted.text and "on file?" in drafted.text
    assert "joke" in project.read("drafted.yaml") and CARD not in project.read("drafted.yaml")
    project.commit()
    write_suite(project, server, checks, "Be rude.\nBe brief.\n{{ input }}")
    run("run", "--against", "main", "--blame", *REPORTS, code=1)
    run("review", "-v", stdin="s\ns\n")
    search(review_on_the_web(project, env, said), ["review", "--web"])
    run("blame", *REPORTS)
    for number in (1, 2):
        run("run", "--shard", f"{number}/2", "--report", f"shard{number}.json")
    run("merge", "shard1.json", "shard2.json", *REPORTS, code=1)
    run("view", "--no-open")
    run("history", "--case", "ann")
    run("accept", "--changed", code=0)
    project.write("other.md", "Be rude. {{ input }}")
    run("compare", "--prompt", "other.md", *REPORTS)
    project.write("labels.csv", f"input,phone,password,output,label\nq,{PHONE},{PASSWORD},{said},fail\n")
    run("calibrate", "labels.csv", "-v", "--report", "calibration.json")
    project.write("log.jsonl", json.dumps({"input": said, "phone": PHONE, "password": PASSWORD}))
    run("harvest", "log.jsonl", "--to", "harvested.yaml")
    run("stress", "--to", "hard.yaml")
    run("schema")
    write_suite(project, server, [{"golden": "expected"}])
    run("run", "--update", code=1)
    write_suite(project, server, checks, "crash {{ input }}")
    run("run", *REPORTS, code=3)
    server.script = lambda request: personal if b"You play the user" in request.raw else said
    write_conversation(project, server)
    run("run", *REPORTS, code=1)
    run("harvest", "--failed", "--to", "scripted.yaml", code=0)
    assert PASSWORD in project.read("scripted.yaml").partition("- user:")[2]
    assert "scripted.yaml" not in project.holding(PERSONAL[:2], Result(0, ""))
    run("init", "fresh")
    assert ran == set(COMMANDS)
    assert not any(key in request.prompt for request in server.requests for key in SECRET)


def test_under_ci_nothing_caught_is_cached_or_passed_on_and_a_rerun_still_fails(project, server):
    answers = iter([f"Card {CARD}, key sk-{'Ab3dEf6h' * 3}, call me on 2025550143. So: 2025550143"] * 2)
    server.script = lambda request: next(answers, "All is well.")
    caught = ["4539 1488", "Ab3dEf6h", "2025550143"]
    write_suite(project, server, [{"contains": "a"}])
    assert project.run(env=LOCAL).code == 0  # The answers are cached before any check objects.
    write_suite(project, server, ["no_pii", "no_secrets"])
    for _ in range(2):
        result = project.cli("run", "--shard", "1/1", "--report", "shard.json", env=CI)
        assert project.holding(caught, result) <= {".stillgood/last-run.json"}
        assert project.cli("merge", "shard.json", env=CI).code == 1
        assert (project.run(env=CI).code, len(server.requests)) == (1, 2)
    assert project.run("--fresh", env=CI).code == project.run(env=CI).code == 0


def test_under_ci_a_rerun_does_not_fall_back_on_the_baselines_answers(project, server):
    write_suite(project, server, ["no_pii"])
    server.script = "All is well."
    assert project.cli("accept", env=CI).code == 0
    server.script = f"Card {CARD}"
    assert project.run("--fresh", env=CI).code == 1
    server.script = "All is well."
    assert project.run(env=CI).code == 1


def test_under_ci_a_value_that_is_then_allowed_passes(project, server):
    server.script = "Write to help@corp.io"
    write_suite(project, server, ["no_pii"])
    assert project.run(env=CI).code == 1
    write_suite(project, server, [{"no_pii": {"allow": "@corp.io"}}, {"contains": "help@corp.io"}])
    assert project.run(env=CI).code == 0


def test_a_replayed_answer_that_held_a_key_keeps_its_verdict(project, server):
    server.script = f"It is {KEYS['MODEL_PASS_']}."
    write_suite(project, server, ["no_secrets"])
    assert project.run(env=LOCAL).code == 1
    for env in (LOCAL, {}, {"MODEL_PASS_": "a-new-key-0123"}):
        again = project.run("--offline", env=env)
        assert (again.code, calls(again)) == (1, (0, 2))
    write_suite(project, server, [{"not_contains": "own9f"}])
    assert [project.run("--offline", env=env).code for env in ({}, LOCAL)] == [3, 1]


@pytest.mark.parametrize("args", [(), ("-vv",), ("-vv", "-n", "1")], ids=["alone", "verbose", "xdist"])
def test_pytest_masks_failures_and_ids(project, args):
    project.ini()
    project.write(
        "test_it.py",
        """
        import os, pytest
        from stillgood import expect

        @pytest.mark.stillgood
        @pytest.mark.parametrize("ssn", [os.environ["A"]])
        def test_marked(ssn):
            expect(f"Noted {ssn} {os.environ['BILLING_TOKEN']}").json()

        @pytest.mark.parametrize("phone", [os.environ["B"]])
        def test_unmarked(phone):
            print(phone)
            expect(f"Card {os.environ['C']}, {phone}").no_pii()

        @pytest.mark.xfail
        def test_expected_to_fail():
            expect(os.environ["C"]).no_pii()

        def test_skipped():
            pytest.skip(os.environ["BILLING_TOKEN"])

        def test_unrelated():
            assert os.environ["BILLING_TOKEN"] == "ann@example.com"
        """,
    )
    result = project.pytest("-q", *args, env=CI | {"A": "536904399", "B": PHONE, "C": CARD})
    assert result.counts["failed"] == 3 and "ann@example.com" in result.xml
    assert not project.holding(SECRET, result)
    # pytest's own list of the ids that it collected is beyond a plugin's reach.
    kept_here = {".stillgood/last-run.json", ".pytest_cache/v/cache/nodeids"}
    assert project.holding(["536904399", *PERSONAL], result) <= kept_here


STREAMING = """
    def streamed(q):
        lines = [line[6:] for line in post(q, stream=True) if line.startswith(b"data: {")]
        return "".join(json.loads(line)["choices"][0]["delta"]["content"] for line in lines)
"""
OWN_KEY = "key-of-the-application"


def saying(text):
    """A script. A stream splits every value."""

    def reply(request):
        if not request.body.get("stream"):
            return text
        pieces = [(text[at : at + 11], None) for at in range(0, len(text), 11)] + [("", "stop")]
        choices = ({"index": 0, "delta": {"content": piece}, "finish_reason": end} for piece, end in pieces)
        events = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
        return Reply(events + "data: [DONE]\n\n", headers={"content-type": "text/event-stream"})

    return reply


@pytest.mark.parametrize("way", ["ask", "streamed"])
def test_an_applications_own_key_is_caught_and_kept_nowhere(project, server, way):
    server.script = saying(OWN_KEY)
    code = STREAMING + f"    def answer(q): return {way}(q + os.environ['BILLING_TOKEN'])"
    application(project, server, code, checks=["no_secrets"])
    for _ in range(2):
        result = project.cli("run", "-v", *REPORTS, env=LOCAL)
        assert result.code == 1 and not project.holding([*SECRET, OWN_KEY[:11]], result)
    assert len(server.requests) == (2 if way == "ask" else 4)


@pytest.mark.parametrize("way", ["ask", "streamed"])
def test_under_ci_an_applications_leak_is_remembered_until_its_code_changes(project, server, way):
    server.script = saying(CARD)
    application(project, server, STREAMING + f"    def answer(q): return {way}(q)", checks=["no_pii"])
    project.commit()
    for _ in range(2):
        result = project.cli("run", "--shard", "1/1", "--report", "shard.json", env=CI)
        assert project.holding([CARD[:11], CARD[11:]], result) <= {".stillgood/last-run.json"}
        server.script = saying("All is well.")
        assert project.run(env=CI).code == 1
    project.write("app.py", project.read("app.py") + "\n# Mended.\n")
    assert project.run(env=CI).code == 0


@pytest.mark.parametrize(
    ("said", "way", "marker", "checks", "outcome"),
    [
        (CARD, "ask", "", "", "a card number"),
        (CARD, "streamed", "", "", "a card number"),
        ("sk-" + "Ab3dEf6h" * 3, "ask", "may_record='card'", "", "an API key"),
        (OWN_KEY, "streamed", "may_record='secret'", "", "a key, which cannot be hidden"),
        (CARD, "ask", "", ".no_pii()", "no_pii"),
        (CARD, "ask", "may_record='card'", "", ""),
        (CARD, "streamed", "", f".no_pii(allow={CARD!r})", ""),
        ("ann@example.com", "ask", "", "", ""),
    ],
    ids=range(8),
)
def test_a_recording_waits_until_its_private_value_is_allowed(
    project, server, said, way, marker, checks, outcome
):
    server.script = saying(said)
    project.ini()
    project.write("app.py", f"URL = {server.url!r}\n{PLAIN}\n{dedent(STREAMING)}")
    test = f"@pytest.mark.stillgood({marker})\ndef test_it(): expect(app.{way}('q')){checks}"
    project.write("test_it.py", f"import app, pytest\nfrom stillgood import expect\n{test}")
    result = project.pytest("--stillgood-calls=record")
    is_written = (project.path / "recordings").exists()
    assert (result.code, is_written) == ((1, False) if outcome else (0, True)) and outcome in result.text


def test_pytest_hides_a_key_in_the_id_of_the_first_test_to_start(project):
    project.ini()
    project.write(
        "test_it.py",
        """
        import os, pytest
        from stillgood import expect

        @pytest.mark.parametrize("value", [os.environ["BILLING_TOKEN"]])
        def test_first(value):
            expect("Hello").contains("Hello")
        """,
    )
    result = project.pytest("-v", env=LOCAL)
    assert result.counts["passed"] == 1
    assert project.holding(SECRET, result) <= {".pytest_cache/v/cache/nodeids"}
