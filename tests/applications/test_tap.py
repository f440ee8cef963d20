"""An application's own model calls: seen, counted, replayed and never hidden."""

import json
import threading

import pytest
from support.server import DROP, Reply, chat
from support.tapped import application, numbered, samples_of, spent

SWALLOWS = """
    def answer(q):
        try:
            return ask(q)
        except Exception:
            return "good enough"
"""


def chunk(text=None, finish=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def test_calls_are_reported_and_replayed_and_no_key_is_stored(project, server):
    server.script = lambda request: "good " + request.headers["authorization"] * ("0" in request.prompt)
    application(project, server)
    first = project.run()
    (call,) = first.cases["c1"]["samples"][0]["model_calls"]
    assert (first.code, spent(first)) == (0, (2, 0)), first.text
    assert (call["model"], call["output"], call["calls"], call["cached"]) == ("gpt-4o", "good ", [], False)
    assert [message["content"] for message in call["messages"]] == ["Be brief.", "question 1"]
    assert call["usage"] == {"input": 10, "output": 5}
    assert call["usd"] == pytest.approx(75e-6) and first.report["usd"] == pytest.approx(150e-6)

    for flags in ((), ("--offline",)):
        again = project.run(*flags)
        assert (again.code, spent(again), len(server.requests)) == (0, (0, 2), 2), again.text
        assert all(sample["cached"] and sample["usage"] for sample in samples_of(again))
    assert spent(project.run("--fresh")) == (2, 0)
    stored = [path for path in (project.path / ".stillgood").rglob("*") if path.is_file()]
    assert stored and not [path for path in stored if b"key-of-the-application" in path.read_bytes()]


def test_live_counts_without_replaying_and_off_leaves_the_calls_alone(project, server):
    server.script = "good"
    application(project, server, "def answer(q): return ask(q) + ask(q)", model_calls="live")
    assert [spent(project.run()) for _ in range(2)] == [(4, 0), (4, 0)]
    project.write("stillgood.yaml", project.read("stillgood.yaml").replace("live", "off"))
    result = project.run()
    assert spent(result) == (2, 0) and "model_calls" not in samples_of(result)[0]
    assert "was seen" not in result.text


def test_a_repeat_and_another_sample_get_answers_of_their_own_and_embeddings_are_shared(project, server):
    text = numbered()
    server.script = lambda request: Reply({"data": []}) if "embed" in request.path else text(request)
    code = """
        def answer(q):
            post(q, path="/v1/embeddings").read()
            return ask(q) + "," + ask(q)
    """
    application(project, server, code, cases=1)
    first, again = (project.run("--samples", 3) for _ in range(2))
    answers = [sample["output"] for sample in samples_of(first)]
    assert len(set(",".join(answers).split(","))) == 6
    assert (spent(first), spent(again)) == ((7, 2), (0, 9))
    assert [sample["output"] for sample in samples_of(again)] == answers


def test_an_error_is_not_cached_and_a_retry_takes_its_place(project, server):
    replies = iter([Reply("busy", 503), "good"])
    server.script = lambda request: next(replies)
    code = """
        def answer(q):
            try:
                return ask(q)
            except Exception:
                return ask(q)
    """
    application(project, server, code, cases=1)
    first, again = project.run(), project.run()
    assert (first.code, spent(first), again.code, spent(again)) == (0, (2, 0), 0, (0, 1))


@pytest.mark.parametrize(
    ("reply", "code", "said"),
    [
        (Reply("down", 500), 3, "HTTP 500"),
        (Reply({"error": "no such field"}, 400), 3, 'HTTP 400: {"error": "no such field"}. The'),
        (DROP, 3, "last model call failed"),
        (Reply({"error": {"message": "overloaded"}}), 3, "overloaded"),
        (Reply(chunk("go"), headers={"content-type": "text/event-stream"}), 3, "stopped before its end"),
        (chat("good so f", "length"), 1, "cut off"),
    ],
)
def test_a_last_call_that_failed_or_was_cut_off_does_not_pass(project, server, reply, code, said):
    server.script = reply
    application(project, server, SWALLOWS, cases=1)
    result = project.run()
    assert result.code == code and said in " ".join(result.text.split()), result.text


BROKEN_CALL = Reply({"error": {"code": "tool_use_failed", "message": "Failed to call a function"}}, 400)
BLOCKED = Reply({"error": {"code": 403, "metadata": {"patterns": ["ignore"]}}}, 403)
THROUGH_THE_SDK = """
    import openai
    client = openai.AsyncOpenAI(base_url=URL, api_key="none")
    async def answer(q):
        reply = await client.chat.completions.create(model="m", messages=[{"role": "user", "content": q}])
        return reply.choices[0].message.content
"""


@pytest.mark.parametrize(
    ("code", "reply"),
    [
        (SWALLOWS, BLOCKED),
        ("def answer(q): return ask(q)", BROKEN_CALL),
        (THROUGH_THE_SDK, BROKEN_CALL),
        ("def answer(q): return json.loads(ask(q))", chat('["good", "goo', "repetition")),
    ],
)
def test_a_model_s_own_failure_is_a_failed_sample_and_is_replayed(project, server, code, reply):
    server.script = reply
    application(project, server, code, cases=1)
    first = project.run()
    server.script = "good"
    again = project.run()
    assert (first.statuses, again.statuses, spent(again)) == ({"c0": "fail"}, {"c0": "fail"}, (0, 1))


def test_a_model_s_own_failure_is_a_regression_that_can_be_accepted(project, server):
    server.script = lambda request: BROKEN_CALL if request.prompt == "Now: question 0" else "good"
    application(project, server)
    assert project.cli("accept").code == 0
    application(project, server, "def answer(q): return ask('Now: ' + q)")
    assert project.run().statuses == {"c0": "regressed", "c1": "pass"}
    assert project.cli("accept", "--changed").code == 0
    assert project.run().code == 0


def test_offline_and_a_spent_budget_send_nothing_however_well_that_is_hidden(project, server):
    server.script = "good"
    application(project, server, SWALLOWS, cases=1)
    project.run()
    application(project, server, SWALLOWS, cases=6)
    assert (project.run("--offline").code, len(server.requests)) == (3, 1)
    application(project, server, SWALLOWS, cases=6, budget={"calls": 2})
    result = project.run()
    assert (result.code, spent(result), len(server.requests)) == (3, (2, 1), 3)
    application(project, server, SWALLOWS, cases=20, budget={"usd": 0.0002})
    assert (project.run().code, len(server.requests)) == (3, 6)


@pytest.mark.parametrize("kind", ["def", "async def"])
def test_offline_a_check_cannot_call_a_model_by_itself_or_pass_by_hiding_that(project, server, kind):
    server.script = "good"
    code = f"""
        def answer(q): return ask(q)
        {kind} liked(output):
            try:
                return ask("Is it good? " + output) == "good"
            except OSError:
                return True
    """
    application(project, server, code, cases=1, checks=[{"python": "app.py:liked"}])
    assert (project.run().code, len(server.requests)) == (0, 2)
    offline = project.run("--offline")
    assert (offline.code, len(server.requests)) == (3, 2) and "calls a model by itself" in offline.text


def test_a_run_with_no_model_call_is_not_counted_beside_those_with_one(project, server):
    server.script = "good"
    application(project, server, "def answer(q): return 'good' if '0' in q else ask(q)")
    result = project.run("--concurrency", 1)
    assert spent(result) == (1, 0) and result.report["usd"]


@pytest.mark.parametrize(
    ("flags", "keys"),
    [
        (("--model", "openai:other"), {}),
        ((), {"model": "openai:other"}),
        ((), {"gate": {"token_growth": "20%"}}),
        ((), {"budget": {"usd": 1}}),
    ],
)
def test_with_no_call_seen_an_option_that_needs_one_is_refused(project, server, flags, keys):
    application(project, server, "def answer(q): return 'good'")
    assert "No model call of the application was seen" in project.run().text
    project.cli("accept")
    application(project, server, "def answer(q): return 'good'", **keys)
    result = project.run(*flags)
    assert result.code == 2 and "was seen" in " ".join(result.text.split()), result.text


def test_calls_from_pools_and_threads_go_to_their_own_sample(project, server):
    code = """
        import threading
        from concurrent.futures import ThreadPoolExecutor
        pool = ThreadPoolExecutor(3)

        def answer(q):
            thread = threading.Thread(target=ask, args=[q + " thread"])
            thread.start()
            thread.join()
            return "good" + "".join(pool.map(ask, [q + " a", q + " b"]))
    """
    application(project, server, code, cases=12)
    for name, case in project.run().cases.items():
        asked = sorted(call["messages"][-1]["content"] for call in case["samples"][0]["model_calls"])
        assert asked == [f"question {name[1:]} {way}" for way in ("a", "b", "thread")]


QUEUED = """
    import queue, threading
    jobs, started = queue.Queue(), threading.Lock()

    def serve():
        while True:
            q, back = jobs.get()
            try:
                back.put(ask(q))
            except Exception:
                back.put("good enough")

    def answer(q):
        if started.acquire(blocking=False):
            threading.Thread(target=serve, daemon=True).start()
        jobs.put((q, back := queue.Queue()))
        return back.get()
"""


def test_a_shared_worker_s_calls_are_counted_but_given_to_no_sample(project, server):
    server.script = "good"
    application(project, server, QUEUED, cases=6)
    result = project.run()
    assert spent(result) == (6, 0) and "outlives a sample" in " ".join(result.text.split())
    assert not any(sample.get("model_calls") for sample in samples_of(result))
    alone = project.run("--concurrency", 1)
    assert [len(sample["model_calls"]) for sample in samples_of(alone)] == [1] * 6

    server.script = Reply("down", 500)
    assert set(project.run("--fresh").statuses.values()) == {"error"}


STREAMERS = {
    "urllib": "lines = post(q, stream=True)",
    "requests": "lines = __import__('requests').post(URL + PATH, json=body, stream=True).iter_lines()",
    "httpx": "lines = (c := __import__('httpx').Client()).send("
    "c.build_request('POST', URL + PATH, json=body), stream=True).iter_lines()",
}


@pytest.mark.parametrize("library", STREAMERS)
def test_a_stream_arrives_as_it_is_sent_and_other_traffic_is_left_alone(project, server, library):
    got_first = threading.Event()

    def stream():
        yield chunk("go")
        yield chunk("od" if got_first.wait(10) else "t held back", "stop")
        yield b"data: [DONE]\n\n"

    def script(request):
        if request.path == "/messages":
            got_first.set()
            return Reply({})
        return Reply(stream(), headers={"content-type": "text/event-stream"})

    server.script = script
    code = f"""
        PATH = "/v1/chat/completions"
        def answer(q):
            body, text = {{"model": "m", "messages": [], "stream": True}}, ""
            {STREAMERS[library]}
            for line in lines:
                line = line if isinstance(line, str) else line.decode()
                if "DONE" in line:
                    return text
                if line.strip():
                    text += json.loads(line[6:])["choices"][0]["delta"]["content"]
                    post("to a colleague", path="/messages").read()
    """
    application(project, server, code, cases=1)
    first, again = project.run(), project.run()
    assert (first.code, spent(first), again.code, spent(again)) == (0, (1, 0), 0, (0, 1)), first.text
    assert [request.path for request in server.requests].count("/messages") == 4


def test_the_part_that_defeats_the_cache_is_shown_and_an_edit_is_not(project, server):
    server.script = "good"
    for word in ("brief", "kind"):
        application(project, server, f"def answer(q): return ask(q, system='Be {word}.')")
        assert project.run().report["notes"] == []
    code = "import uuid\ndef answer(q): return ask(q, system=f'Your ticket is {uuid.uuid4()} today.')"
    application(project, server, code)
    project.run()
    (note,) = project.run().report["notes"]
    ticket = note.split("`")[1]
    assert "defeats the cache" in note and any(
        f"is {ticket} today" in str(one.raw) for one in server.requests
    )


def test_tool_calls_are_checked_and_shown_though_only_text_is_returned(project, server):
    call = {"id": "1", "type": "function", "function": {"name": "refund", "arguments": '{"order": 7}'}}
    server.script = lambda request: "good" if "done" in request.prompt else chat(None, tool_calls=[call])
    checks = [{"calls": [{"name": "refund", "args": {"order": 7}}]}, {"not_calls": ["refund"]}]
    application(project, server, "def answer(q): return ask(q) + ask('done')", cases=1, checks=checks)
    result = project.run("--report", "page.html", "--report", "summary.md")
    assert [verdict["outcome"] for verdict in result.verdicts] == ["pass", "fail"]
    assert all("Be brief." in text for text in (result.text, *map(project.read, ("page.html", "summary.md"))))


def test_a_replay_is_held_to_the_time_that_the_call_took(project, server):
    server.script = lambda request: threading.Event().wait(0.2) or "good"
    application(project, server, cases=1)
    project.run()
    assert samples_of(project.run())[0]["seconds"] >= 0.2


def test_a_user_s_own_cassette_keeps_working_and_is_never_cached(project, server):
    server.script = "good"
    code = """
        import httpx, vcr
        def answer(q):
            with vcr.use_cassette("own.yaml"):
                reply = httpx.post(URL + "/v1/chat/completions", json={"model": "m", "messages": []})
                return reply.json()["choices"][0]["message"]["content"] + ask(q)
    """
    application(project, server, code, cases=1)
    assert samples_of(project.run())[0]["output"] == "goodgood"
    project.write("own.yaml", project.read("own.yaml").replace("good", "fine"))
    assert (samples_of(project.run())[0]["output"], len(server.requests)) == ("finefine", 2)


def test_no_http_library_is_imported_for_the_hooks(project, server):
    project.cold = True
    code = "import sys\ndef answer(q): return 'good' * sys.modules.keys().isdisjoint({'httpcore', 'urllib3'})"
    application(project, server, code)
    assert project.run().code == 0


def test_calls_made_on_import_are_counted_replayed_and_kept_offline(project, server):
    server.script = "good"
    application(project, server, "INDEX = ask('index')\ndef answer(q): return ask(q)", cases=1)
    for flag in ("--offline", "--dry-run"):
        refused = project.cli("run", flag)
        assert (refused.code, server.requests) == (2, []) and "as it is imported" in refused.text
    assert [spent(project.run(*flags)) for flags in ((), ["--offline"])] == [(2, 0), (0, 2)]


def test_a_coroutine_is_not_charged_for_the_time_that_others_block(project, server):
    code = """
        import asyncio, time
        async def answer(q):
            await asyncio.sleep(0.01)
            time.sleep(0.15)
            await asyncio.sleep(0.01)
            return "good"
    """
    application(project, server, code, cases=10)
    seconds = [sample.get("seconds") for sample in samples_of(project.run("--timeout", 1))]
    assert all(each and 0.15 <= each < 1 for each in seconds), seconds


def test_vercel_s_messages_are_read(project, server):
    code = """
        def answer(q):
            call = {"toolCallId": "1", "toolName": "refund"}
            result = {"type": "tool-result", **call, "output": {"type": "json", "value": 1}}
            return [
                {"role": "assistant", "content": [{"type": "tool-call", **call, "input": {"order": 7}}]},
                {"role": "tool", "content": [result]},
                {"role": "assistant", "content": [{"type": "text", "text": "good"}]},
            ]
    """
    checks = [{"equals": "good"}, {"calls": [{"name": "refund", "args": {"order": 7}}]}]
    application(project, server, code, checks=checks)
    assert project.run().code == 0


@pytest.mark.parametrize(
    ("header", "made"),
    [
        *((name, 1) for name in ("x-tenant", "openai-project", "x-portkey-virtual-key", "anthropic-beta")),
        *((name, 0) for name in ("x-api-key", "x-request-id", "traceparent", "x-stainless-os", "user-agent")),
    ],
)
def test_a_changed_header_is_another_request_unless_it_is_known_not_to_matter(project, server, header, made):
    server.script = "good"
    for value in ("the-first-value", "the-second-value"):
        application(project, server, cases=1)
        project.write(
            "app.py", project.read("app.py").replace("headers = {", f"headers = {{'{header}': '{value}', ")
        )
        result = project.run()
    assert (result.code, spent(result)[0]) == (0, made), result.text


def test_a_time_in_a_later_request_is_shown_on_the_second_run(project, server):
    server.script = "good"
    application(project, server, "import time\ndef answer(q): return ask(q) + ask(f'It is {time.time()}')")
    assert [len(project.run().report["notes"]) for _ in range(2)] == [0, 1]


def test_a_stream_that_the_application_leaves_early_is_no_failure_and_is_replayed(project, server):
    def stream():
        yield chunk("good")
        threading.Event().wait(0.1)
        yield chunk(" and more", "stop")

    server.script = lambda request: Reply(stream(), headers={"content-type": "text/event-stream"})
    code = "def answer(q):\n    with post(q, stream=True) as lines: return next(lines).decode()"
    application(project, server, code, cases=1)
    first, again = project.run(), project.run()
    assert (first.code, again.code, spent(again)) == (0, 0, (0, 1)), first.text


def test_a_key_in_a_request_s_body_is_in_no_file(project, server):
    server.script = "good"
    code = """
        KEY = "opens-the-" + "other-server"
        def answer(q):
            return ask(q, api_key=KEY + "1", tools=[{"type": "mcp", "authorization": KEY + "2"}])
    """
    application(project, server, code, cases=1)
    assert (project.cli("accept").code, project.run().code) == (0, 0)
    written = [path for path in project.path.rglob("*") if path.is_file() and path.suffix != ".pyc"]
    assert not [path for path in written if b"opens-the-other-server" in path.read_bytes()]


@pytest.mark.parametrize(("calls", "code"), [(2, 2), (4, 3), (5, 0)])
def test_the_calls_made_on_import_count_towards_the_budget(project, server, calls, code):
    server.script = numbered()
    source = 'INDEX = [ask(f"part {n}") for n in range(3)]\ndef answer(q): return ask(q)'
    application(project, server, source, budget={"calls": calls})
    result = project.run()
    assert (result.code, len(server.requests)) == (code, calls), result.text
    assert (f"budget of {calls} calls ran out" in " ".join(result.text.split())) == bool(code)
