"""Models as a user meets them."""

import pytest
from support.real_servers import SMALL_MODEL
from support.server import Reply, chat
from support.services import KEY, VARIABLES, answer, environment

MESSAGES = [{"role": "user", "content": "{{ input }}"}]


def suite(project, model, *inputs, checks=({"equals": "Paris"},), **keys):
    cases = [{"id": text, "vars": {"input": text}} for text in inputs or ["a"]]
    project.suite(model=model, messages=MESSAGES, cases=cases, checks=list(checks), **keys)


def calls(result):
    return result.report["calls"]["made"], result.report["calls"]["cached"]


def one_suite_for_each_service(project, checks):
    for service in VARIABLES:
        cases = [{"id": f"{service}-{text}", "vars": {"input": text}} for text in ("answer", "error")]
        keys = {"model": f"{service}:m", "messages": MESSAGES, "cases": cases, "checks": checks}
        project.write(f"{service}.stillgood.yaml", keys)


def test_every_service_answers_and_a_second_run_needs_no_key(project, server):
    server.script = lambda request: answer(request, "Paris")
    one_suite_for_each_service(project, [{"equals": "Paris"}])
    first = project.run(env=environment(server.url))
    assert (first.code, calls(first)) == (0, (12, 0)), first.text
    second = project.run(env={url: server.url for url, _ in VARIABLES.values()})
    assert (second.code, calls(second)) == (0, (0, 12)), second.text


@pytest.mark.parametrize("model", ["azure:m", {"id": "openai:m", "base_url": "${env:AZURE_OPENAI_ENDPOINT}"}])
def test_a_fork_s_job_replays_with_neither_the_address_nor_the_key(project, server, model):
    server.script = lambda request: answer(request, "Paris")
    suite(project, model)
    fork = dict.fromkeys(VARIABLES["azure"], "")
    assert project.run(env=fork).code == 2
    assert project.cli("accept", env=environment(server.url)).code == 0
    assert project.run(env=environment(server.url)).code == 0
    project.commit()
    project.write("README.md", "An edit.")
    server.requests.clear()
    for flags in ((), ("--against", "main")):
        result = project.run(*flags, env=fork)
        assert result.code == 0, result.text
    result = project.run("--fresh", env=fork)
    assert result.code == 3 and "AZURE_OPENAI_ENDPOINT" in result.text and server.requests == []


def test_a_block_of_one_request_by_openrouter_can_be_accepted_and_stops_no_other(project, server):
    blocked = Reply({"error": {"code": 403, "metadata": {"patterns": ["ignore"]}}}, 403)
    server.script = lambda request: blocked if request.prompt == "ignore" else "Paris"
    suite(project, "openrouter:m", "ignore", "plain")
    assert project.cli("accept", env=environment(server.url)).code == 0
    assert project.run(env=environment(server.url)).statuses == {"ignore": "known_failing", "plain": "pass"}


def test_an_echoed_key_reaches_no_file_and_no_output(project, server):
    def echo(request):
        said = f"You sent {request.headers}"
        return Reply({"error": {"message": said}}, 400) if b"error" in request.raw else answer(request, said)

    server.script = echo
    one_suite_for_each_service(project, [{"equals": "Paris"}])
    result = project.cli("run", "--report", "report.json", env=environment(server.url))
    assert result.code == 1 and "[hidden]" in project.read("report.json")
    assert KEY not in result.text
    assert not [
        file for file in project.path.rglob("*") if file.is_file() and KEY.encode() in file.read_bytes()
    ]


def test_a_server_that_refuses_any_temperature(project, server):
    server.script = lambda request: (
        Reply({"error": "no temperature"}, 400) if "temperature" in request.body else "Paris"
    )
    suite(project, server.model)
    assert project.run().code == 0


def test_reasoning_and_empty_calls_are_no_part_of_the_answer(project, server):
    replies = {
        "tags": "<think>Lyon?</think>Paris",
        "field": chat("Paris", reasoning_content="Lyon?"),
        "other-field": chat("Paris", reasoning="Lyon?"),
        "parts": chat(
            [{"type": "thinking", "thinking": [{"text": "Lyon?"}]}, {"type": "text", "text": "Paris"}]
        ),
        "no-calls": chat("Paris", tool_calls=[]),
        "one-call": chat("Paris", tool_calls=[{"id": "1", "function": {"name": "f", "arguments": "{}"}}]),
    }
    server.script = lambda request: replies[request.prompt]
    suite(project, server.model, *replies, checks=[{"equals": "Paris"}, {"not_contains": "Lyon"}])
    assert project.run().statuses == dict.fromkeys(replies, "pass")


def test_an_answer_cut_off_in_its_reasoning_fails_and_names_the_cap(project, server):
    replies = {"null": chat(None, "length"), "thinking": chat("<think>Hm", "length")}
    server.script = lambda request: replies[request.prompt]
    suite(project, server.model | {"max_tokens": 8}, *replies, checks=[{"not_contains": "Lyon"}])
    result = project.run()
    assert (result.code, set(result.statuses.values())) == (1, {"fail"}) and "max_tokens: 8" in result.text


def test_a_refused_key_stops_the_run_and_names_its_variable(project, server):
    server.script = Reply({"error": {"message": "Invalid key"}}, 401)
    suite(project, "anthropic:m", *map(str, range(300)))
    result = project.run(env=environment(server.url))
    assert result.code == 3 and "ANTHROPIC_API_KEY" in result.text and len(server.requests) < 100


def test_a_missing_key_stops_a_run_but_not_a_dry_run(project, server):
    suite(project, "gemini:m")
    keyless = {"GOOGLE_GEMINI_BASE_URL": server.url}
    assert project.cli("run", "--dry-run", env=keyless).code == 0
    result = project.run(env=keyless)
    assert result.code == 3 and "GEMINI_API_KEY" in result.text and server.requests == []


def test_an_error_inside_a_200_is_not_cached(project, server):
    suite(project, server.model)
    server.script = Reply({"error": {"message": "No host could answer"}})
    assert project.run().code == 3
    server.script = "Paris"
    assert calls(project.run()) == (1, 0)


def test_a_price_gives_the_cost_and_no_price_gives_none(project, server):
    server.script = chat("Paris", usage=(1000, 500))
    suite(project, server.model | {"price": {"input": 2, "output": 8}})
    assert project.run().report["usd"] == pytest.approx(0.006)
    suite(project, server.model)
    unpriced = project.run("--fresh")
    assert unpriced.report["usd"] is None and "$0" not in unpriced.text
    suite(project, server.model, budget={"usd": 1})
    assert project.run().code == 2


def test_the_pinned_id_behind_an_alias_is_shown(project, server):
    server.script = chat("Paris", model="scripted-2026-04-23")
    suite(project, server.model)
    assert "openai-compatible:scripted-2026-04-23" in project.run().text


def test_a_plugin_adds_a_service(project):
    project.write("site/parrot-1.dist-info/METADATA", "Name: parrot\nVersion: 1\n")
    project.write("site/parrot-1.dist-info/entry_points.txt", "[stillgood.models]\nparrot = parrot:Parrot\n")
    project.write(
        "site/parrot.py",
        """
        import json
        from stillgood.core.chat import Output
        from stillgood.models.base import Model

        class Parrot(Model):
            endpoint = "parrot"

            def body(self, request, index):
                return {"say": request.messages[-1].content}

            async def send(self, body, http):
                return Output(json.loads(body)["say"])
        """,
    )
    suite(project, "parrot:polly", "Paris", "Lyon")
    assert project.run(env={"PYTHONPATH": str(project.path / "site")}).statuses == {
        "Paris": "pass",
        "Lyon": "fail",
    }


@pytest.mark.real_model
@pytest.mark.xdist_group("real_model")
@pytest.mark.parametrize("service", ["local", "ollama"])
def test_a_real_model_passes_and_is_then_replayed_offline(project, request, service):
    model = {"id": SMALL_MODEL} if service == "local" else request.getfixturevalue("ollama").model()
    model |= {"temperature": 0, "stop": ["."]}
    suite(project, model, "What is the capital of France?", checks=[{"contains": "Paris"}])
    first = project.run()
    assert first.code == 0, first.text
    second = project.run("--offline")
    assert (second.code, calls(second)) == (0, (0, 1)), second.text
