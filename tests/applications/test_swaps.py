"""Another model in place of an application's own."""

import json
import sys

import pytest
from support.server import Reply, ScriptedServer
from support.tapped import application, samples_of, spent
from support.tiny_model import tiny_gguf

TWO_MODELS = """
    def answer(q):
        post(q, model="embedder", path="/v1/embeddings").read()
        return ask(q, model="small") + ask(q, model="large")
"""


def script(request):
    return Reply({"data": []}) if "embed" in request.path else "good"


def models_asked(server):
    asked = [request.body["model"] for request in server.requests]
    server.requests.clear()
    return asked


def test_all_models_or_one_are_swapped_at_the_application_s_own_server(project, server):
    server.script = script
    application(project, server, TWO_MODELS, cases=1)
    assert project.run("--model", "openai:other").code == 0
    assert {request.headers["authorization"] for request in server.requests} == {
        "Bearer key-of-the-application"
    }
    assert models_asked(server) == ["embedder", "other", "other"]
    assert project.run("--model", "large=openai:third", "--fresh").code == 0
    assert models_asked(server) == ["embedder", "small", "third"]


@pytest.mark.parametrize(
    ("model", "said"),
    [("medium=openai:x", "asks only for embedder, large, small"), ("anthropic:x", "format")],
)
def test_a_swap_that_cannot_take_effect_is_refused(project, server, model, said):
    server.script = script
    application(project, server, TWO_MODELS, cases=1)
    result = project.run("--model", model)
    assert result.code == 2 and said in " ".join(result.text.split()), result.text
    assert "x" not in models_asked(server)


def test_a_model_elsewhere_gets_its_settings_and_never_the_application_s_key(project, server):
    other = ScriptedServer()
    other.script = "good from elsewhere"
    model = other.model | {"temperature": 0.5, "max_tokens": 99, "price": {"input": 1, "output": 2}}
    application(project, server, cases=1, model=model)
    first, again = project.run(), project.run()
    other.stop()
    (sent,) = other.requests
    assert (server.requests, spent(first), spent(again)) == ([], (1, 0), (0, 1))
    assert [sent.body[name] for name in ("model", "temperature", "max_tokens")] == ["scripted", 0.5, 99]
    assert "authorization" not in sent.headers and samples_of(again)[0]["usd"] == pytest.approx(20e-6)


def test_a_whole_answer_that_is_cached_is_not_that_of_another_model(project, server):
    server.script = lambda request: "good " + request.body["model"]
    application(project, server, cases=1, cache=True)
    answers = [
        samples_of(project.run(*flags))[0]["output"] for flags in ((), ("--model", "openai:other"), ())
    ]
    assert answers == ["good gpt-4o", "good other", "good gpt-4o"]


def test_compare_sets_another_model_beside_the_application_s_own(project, server):
    server.script = lambda request: "good" if request.body["model"] == "other" else "bad"
    application(project, server, cases=10)
    result = project.cli("compare", "--model", "openai:other")
    assert result.code == 0 and "its own model" in result.text and "better" in result.text, result.text


OPENAI = """
    import openai
    client = openai.OpenAI(base_url=URL, api_key="none")

    def answer(q):
        chat = dict(model="m", messages=[{"role": "user", "content": q}], max_tokens=4, temperature=0)
        pieces = client.chat.completions.create(**chat, stream=True)
        asked = dict(model="m", input=q, max_output_tokens=4, temperature=0)
        with client.responses.stream(**asked) as events:
            deltas = [event.delta for event in events if event.type == "response.output_text.delta"]
        return [
            client.chat.completions.create(**chat).choices[0].message.content,
            "".join(piece.choices[0].delta.content or "" for piece in pieces),
            client.responses.create(**asked).output_text,
            "".join(deltas),
        ]
"""


@pytest.mark.skipif(sys.platform != "linux", reason="moves the cache by XDG_CACHE_HOME")
def test_the_embedded_model_answers_the_openai_sdk_in_both_formats(project, server):
    tiny_gguf(project.path)
    application(project, server, OPENAI, cases=1, model="local:tiny.gguf")
    result = project.run(env={"XDG_CACHE_HOME": str(project.path / "cache")})
    (sample,) = samples_of(result)
    assert (server.requests, spent(result), result.report["usd"]) == ([], (4, 0), 0), result.text
    first, *others = json.loads(sample["output"])
    assert first and others == [first] * 3
