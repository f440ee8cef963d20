"""The application's own calls, through the real SDKs."""

import gzip
import json
import shutil

import pytest
from support.server import Reply, chat
from support.tapped import PLAIN

KEY = "plain-words-that-unlock-it"

APP = """
    import os
    import anthropic, ollama, openai
    from google import genai

    URL, KEY = os.environ["URL"], os.environ["KEY"]

    def user(text): return [{"role": "user", "content": text}]

    gpt = openai.OpenAI(base_url=URL, api_key=KEY)
    claude = anthropic.Anthropic(base_url=URL, api_key=KEY)
    gemini = genai.Client(api_key=KEY, http_options={"base_url": URL})
    llama = ollama.Client(host=URL)

    def chat(q):
        return gpt.chat.completions.create(model="gpt-4o", messages=user(q)).choices[0].message.content
    def responses(q): return gpt.responses.create(model="gpt-4o", input=q).output_text
    def messages(q):
        return claude.messages.create(model="c", max_tokens=9, messages=user(q)).content[0].text
    def generate(q): return gemini.models.generate_content(model="g", contents=q).text
    def local(q): return llama.chat("l", user(q)).message.content

    def chat_stream(q):
        chunks = gpt.chat.completions.create(model="gpt-4o", messages=user(q), stream=True)
        return "".join(choice.delta.content for chunk in chunks for choice in chunk.choices)
    def responses_stream(q):
        return list(gpt.responses.create(model="gpt-4o", input=q, stream=True))[-1].response.output_text
    def messages_stream(q):
        with claude.messages.stream(model="c", max_tokens=9, messages=user(q)) as stream:
            return stream.get_final_text()
    def generate_stream(q):
        return "".join(part.text for part in gemini.models.generate_content_stream(model="g", contents=q))
    def local_stream(q):
        return "".join(part.message.content for part in llama.chat("l", user(q), stream=True))

    async def awaited(q):
        async with openai.AsyncOpenAI(base_url=URL, api_key=KEY) as client:
            reply = await client.chat.completions.create(model="gpt-4o", messages=user(q))
            return reply.choices[0].message.content
"""
WAYS = [
    way + suffix
    for way in ("chat", "responses", "messages", "generate", "local")
    for suffix in ("", "_stream")
]
TESTS = f"""
    import os, pytest, app

    @pytest.mark.stillgood
    @pytest.mark.parametrize("way", {WAYS})
    def test_it(way):
        right = getattr(app, way)("Capital of France?") == os.environ["WANTED"]
        assert right

    @pytest.mark.stillgood
    @pytest.mark.asyncio
    async def test_async():
        right = await app.awaited("Capital of France?") == os.environ["WANTED"]
        assert right
"""


def events(*documents):
    lines = (
        f"event: {each.get('type')}\n" * ("type" in each) + f"data: {json.dumps(each)}\n\n"
        for each in documents
    )
    return Reply(iter(line.encode() for line in lines), headers={"content-type": "text/event-stream"})


def lyon(request):
    """ "Lyon" in 10 tokens and 5, in whichever format was asked for."""
    path, stream, halves = request.path, request.body.get("stream"), ("Ly", "on")
    usage = {"input_tokens": 10, "output_tokens": 5}
    if path.endswith("/chat/completions"):
        whole = chat("Lyon").body
        if not stream:
            return Reply(gzip.compress(json.dumps(whole).encode()), headers={"content-encoding": "gzip"})
        chunks = [{"choices": [{"index": 0, "delta": {"content": half}}]} for half in halves]
        return events(*chunks, {"choices": [], "usage": whole["usage"]})
    if path.endswith("/responses"):
        item = {"type": "message", "content": [{"type": "output_text", "text": "Lyon"}]}
        whole = {"status": "completed", "output": [item], "usage": usage}
        return events({"type": "response.completed", "response": whole}) if stream else Reply(whole)
    if path.endswith("/messages"):
        whole = {"content": [{"type": "text", "text": "Lyon"}], "stop_reason": "end_turn", "usage": usage}
        deltas = [{"type": "text_delta", "text": half} for half in halves]
        streamed = events(
            {"type": "message_start", "message": {"content": [], "usage": usage | {"output_tokens": 1}}},
            {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
            *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
            {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        )
        return streamed if stream else Reply(whole)
    if path.endswith("/api/chat"):
        end = {"done": True, "done_reason": "stop", "prompt_eval_count": 10, "eval_count": 5}
        lines = [
            {"message": {"role": "assistant", "content": text}} for text in (halves if stream else ["Lyon"])
        ]
        lines[-1] |= end
        return Reply("\n".join(map(json.dumps, lines)))
    texts = halves if "streamGenerate" in path else ["Lyon"]
    parts = [{"candidates": [{"content": {"parts": [{"text": text}]}}]} for text in texts]
    parts[-1]["candidates"][0]["finishReason"] = "STOP"
    parts[-1]["usageMetadata"] = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return events(*parts) if len(parts) > 1 else Reply(parts[0])


def test_every_sdk_is_seen_recorded_and_replayed(project, server):
    server.script = lyon
    project.write("app.py", APP)
    project.write("test_it.py", TESTS)
    env = {"URL": server.url, "KEY": KEY}
    seen = project.pytest("--stillgood-calls=record", env=env | {"WANTED": "Paris"}, report=True)
    assert len(seen.named("failure")) == 11
    assert seen.xml.count("user │ Capital of France?") == seen.xml.count("answer │ Lyon<") == 11
    assert "11 calls made, 0 cached · 165 tokens" in seen.text
    priced = seen.cases["test_it.py::test_it[chat_stream]"]["samples"][0]
    assert round(priced["usd"], 8) == (10 * 2.5 + 5 * 10) / 1e6
    assert not [path for path in project.path.rglob("*.json") if KEY in path.read_text()]

    server.requests.clear()
    replayed = project.pytest("--stillgood-calls=replay", env=env | {"WANTED": "Lyon", "KEY": "another"})
    assert (replayed.code, server.requests) == (0, []), replayed.text
    assert "0 calls made, 11 cached" in replayed.text


PLAIN_APP = """
    import json, os, urllib.request

    def ask(text):
        body = json.dumps({"model": "m", "messages": [{"role": "user", "content": text}]}).encode()
        request = urllib.request.Request(
            os.environ["URL"] + "/chat/completions", body, {"authorization": "Bearer " + os.environ["KEY"]}
        )
        try:
            return json.load(urllib.request.urlopen(request))["choices"][0]["message"]["content"]
        except Exception:
            return "swallowed"
"""
SAMPLED = """
    import os, urllib.request, pytest
    from app import ask
    from log import log

    @pytest.fixture(scope="module")
    def greeting(): return ask("hello")

    @pytest.mark.stillgood(samples=2)
    @pytest.mark.parametrize("name", ["a", "b"])
    def test_it(name, greeting):
        urllib.request.urlopen(os.environ["URL"] + "/health").read()
        log(greeting + "," + ask(os.environ["ASK"]) + "," + ask(os.environ["ASK"]))
"""


def sampled(project, server):
    numbers = iter(range(1000))
    server.script = lambda request: f"{next(numbers)}" if request.method == "POST" else Reply("up")
    project.write("app.py", PLAIN_APP)
    project.write("test_it.py", SAMPLED)
    return {"URL": server.url, "KEY": KEY, "ASK": "same"}


def test_replay_matches_body_and_sample_and_a_swallowed_miss_fails(project, server):
    env = sampled(project, server)
    project.pytest("--stillgood-calls=record", env=env)
    recorded = project.lines("log.txt")
    assert recorded == ["0,1,2", "0,3,4", "0,5,6", "0,7,8"]
    server.requests.clear()
    assert project.pytest("--stillgood-calls=replay", "-n2", "test_it.py::test_it[b]", env=env).code == 0
    assert project.lines("log.txt")[4:] == recorded[2:]

    missed = project.pytest("--stillgood-calls=replay", "--stillgood-pass-rate=0", env=env | {"ASK": "other"})
    assert (
        len(missed.named("failure")) == 2 and 'no answer for sample 0 of the request "other"' in missed.text
    )
    assert {request.method for request in server.requests} == {"GET"}


def test_calls_are_live_unless_replay_is_asked_for_and_an_echoed_key_is_not_stored(project, server):
    env = sampled(project, server)
    server.script = lambda request: request.headers.get("authorization", "up")
    project.pytest("--stillgood-calls=record", env=env)
    files = {path: path.read_text() for path in project.path.glob("recordings/*/*")}
    assert len(files) == 3 and KEY not in str(files)
    server.script = "changed"
    assert "11 calls made" in project.pytest("--stillgood-calls=watch", env=env).text
    assert project.lines("log.txt")[-1] == "changed,changed,changed"
    assert files == {path: path.read_text() for path in files}


def test_what_accept_recorded_can_be_replayed_against_its_baseline(project, server):
    env = sampled(project, server)
    assert project.pytest("--stillgood-accept", "--stillgood-calls=record", env=env).code == 0
    assert project.pytest("--stillgood-calls=replay", env=env).code == 0


def test_an_outage_that_the_application_swallows_is_an_error(project, server):
    env = sampled(project, server)
    server.script = lambda request: Reply("down", 503 if request.method == "POST" else 200)
    result = project.pytest("--stillgood-calls=watch", env=env)
    assert len(result.named("failure")) == 2 and "was answered with HTTP 503" in result.xml


def test_a_recording_survives_an_editor_and_a_damaged_one_is_named(project, server):
    env = sampled(project, server)
    project.pytest("--stillgood-calls=record", env=env)
    first, second = sorted(project.path.glob("recordings/test_it/test_it-*"))
    first.write_bytes(first.read_text().replace("\n", "\r\n").encode("utf-8-sig"))
    second.write_text("<<<<<<< HEAD")
    result = project.pytest("--stillgood-calls=replay", env=env)
    assert result.named("failure") == ["test_it[b]"] and "the recording is unreadable" in result.text


ASKING = """
    import os, pytest
    from app import ask
    from stillgood import expect

    @pytest.mark.stillgood
    def test_edited(): assert "good" in ask(os.environ["ASK"])

    @pytest.mark.stillgood
    def test_other(): expect(ask("other")).CHECK
"""


def asking(project, server, check='contains("good")'):
    numbers = iter(range(1000))
    server.script = lambda request: Reply(chat("good").body | {"id": next(numbers)})
    project.write("app.py", PLAIN_APP)
    project.write("test_it.py", ASKING.replace("CHECK", check))
    return {"URL": server.url, "KEY": KEY, "ASK": "first"}


def recordings(project):
    return {path.stem: path.read_text() for path in project.path.glob("recordings/*/*")}


@pytest.mark.parametrize("mode", ["auto", "record"])
def test_recording_after_an_edit_changes_only_what_changed(project, server, mode):
    env = asking(project, server)
    assert project.pytest("--stillgood-accept", f"--stillgood-calls={mode}", env=env).code == 0
    before = recordings(project)
    server.requests.clear()
    assert project.pytest(f"--stillgood-calls={mode}", env=env | {"ASK": "second"}).code == 0
    assert recordings(project)["test_other"] == before["test_other"]
    assert {request.prompt for request in server.requests} == {"second"} | (
        {"other"} if mode == "record" else set()
    )
    server.requests.clear()
    replayed = project.pytest("--stillgood-calls=replay", env=env | {"ASK": "second"})
    assert (replayed.code, server.requests) == (0, []), replayed.text


def test_the_cache_can_be_the_default_and_uncounted_calls_are_named(project, server):
    env = asking(project, server)
    assert "were not counted" in project.pytest(env=env).text
    project.write("pytest.ini", "[pytest]\nstillgood_calls = cache")
    assert "2 calls made, 0 cached" in project.pytest(env=env).text
    assert "0 calls made, 2 cached" in project.pytest(env=env).text
    assert "Use one of cache, auto" in project.pytest("--stillgood-calls=cash", env=env).text


def test_a_judge_is_replayed_on_a_fresh_checkout(project, server):
    env = asking(project, server, 'judge("It is good.")')
    project.write("pytest.ini", f"[pytest]\nstillgood_judge_model = {json.dumps(server.model)}")
    verdict = json.dumps({"reason": "It is.", "verdict": "pass"})
    server.script = lambda request: verdict if request.body["model"] == "scripted" else "good"
    recorded = project.pytest("--stillgood-calls=record", env=env)
    assert recorded.code == 0, recorded.text
    shutil.rmtree(project.path / ".stillgood")
    server.requests.clear()
    assert (project.pytest("--stillgood-calls=replay", env=env).code, server.requests) == (0, [])


def test_a_reply_that_leaked_is_not_recorded_and_its_replay_fails(project, server):
    env = asking(project, server, "no_pii()")
    server.script = lambda request: "good, card 4539 1488 0343 6467" if request.prompt == "other" else "good"
    assert project.pytest("--stillgood-calls=record", env=env).named("failure") == ["test_other"]
    assert list(recordings(project)) == ["test_edited"]
    assert project.pytest("--stillgood-calls=replay", env=env).named("failure") == ["test_other"]


def test_a_test_that_passes_on_an_answer_that_was_cut_off_fails(project, server):
    env = asking(project, server)
    server.script = lambda request: chat("good so f", "length" if request.prompt == "other" else "stop")
    result = project.pytest("--stillgood-calls=live", env=env)
    assert result.named("failure") == ["test_other"] and "cut off" in result.xml


def test_a_model_s_own_failure_is_recorded_and_a_pass_rate_may_forgive_it(project, server):
    env, broken = asking(project, server), Reply({"error": {"code": "tool_use_failed"}}, 400)
    server.script = lambda request: broken if request.prompt == "other" else "good"
    assert project.pytest("--stillgood-calls=record", env=env).named("failure") == ["test_other"]
    server.script = "good"
    result = project.pytest("--stillgood-calls=replay", "--stillgood-pass-rate=50%", env=env)
    assert (result.code, result.named("skipped")) == (0, ["test_other"]), result.text


def test_under_ci_a_leak_is_erased_from_the_cache_and_no_new_draw_clears_it(project, server):
    env, cached = asking(project, server, "no_pii()") | {"CI": "true"}, "--stillgood-calls=cache"
    server.script = lambda request: "good, card 4539 1488 0343 6467" if request.prompt == "other" else "good"
    assert project.pytest(cached, env=env).named("failure") == ["test_other"]
    stored = list(project.path.glob(".stillgood/*.sqlite*"))
    assert stored and not [path for path in stored if b"1488 0343" in path.read_bytes()]
    server.script = "good"
    again = project.pytest(cached, env=env)
    assert again.code and "in an earlier run" in again.text, again.text
    assert [project.pytest(cached, *flags, env=env).code for flags in (["--stillgood-fresh"], [])] == [0, 0]


def test_calls_made_on_import_are_recorded_and_never_sent_in_a_replay(project, server):
    env, replay = asking(project, server), "--stillgood-calls=replay"
    project.write("app.py", project.read("app.py") + "\nINDEX = ask('index')\n")
    missed = project.pytest(replay, env=env)
    assert missed.code and server.requests == [] and "called on import" in missed.text
    assert "3 calls made" in project.pytest("--stillgood-calls=auto", env=env).text
    replayed = project.pytest(replay, env=env)
    assert (replayed.code, len(server.requests)) == (0, 3) and "--stillgood-fresh" in replayed.text


def test_accepting_a_drift_mixes_in_no_older_reply(project, server):
    env, cached = asking(project, server), "--stillgood-calls=cache"
    assert project.pytest(cached, "--stillgood-accept", env=env).code == 0
    server.script = lambda request: "bad" if request.prompt == "other" else "good"
    assert project.pytest(cached, "--stillgood-fresh", env=env).named("failure") == ["test_other"]
    assert "passed 0/30" in project.pytest(cached, "--stillgood-accept", env=env).text
    assert project.pytest(cached, env=env).code == 0


@pytest.mark.parametrize("caller", ["conftest.py", "deep/er/conftest.py", "a check"])
def test_the_calls_of_a_check_and_of_a_conftest_are_recorded_and_replayed(project, server, caller):
    project.write("app.py", f"URL = {server.url!r}\n{PLAIN}")
    check = 'lambda output: ask(output) == "good"' if caller == "a check" else "lambda output: True"
    if caller != "a check":
        project.write(caller, 'from app import ask\nassert ask("Hi") == "good"')
    project.write(
        "deep/er/test_it.py",
        f"""
        import pytest
        from app import ask
        from stillgood import expect

        @pytest.mark.stillgood
        def test_it():
            expect("Hi").python({check})
        """,
    )
    server.script = lambda request: "good"
    missed = project.pytest("--stillgood-calls=replay")
    assert missed.code and "--stillgood-calls=auto" in missed.text and server.requests == []
    recorded = project.pytest("--stillgood-calls=auto")
    assert recorded.code == 0 and "1 call made" in recorded.text, recorded.text
    assert (project.pytest("--stillgood-calls=replay").code, len(server.requests)) == (0, 1)
