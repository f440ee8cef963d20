"""The adapters against llama.cpp and Ollama themselves."""

import json

import pytest
from support.real_servers import SMALL_MODEL, TOOLS_TEMPLATE, serve_llama
from support.services import CITY, WEATHER, ask, model, with_http
from support.tiny_model import tiny_gguf

from stillgood.core.chat import Message, Request, ToolCall
from stillgood.core.errors import CallError

pytestmark = [pytest.mark.real_model, pytest.mark.xdist_group("real_model")]

FORMATS = ["openai-compatible", "openai", "anthropic", "ollama", "local"]
CAPITAL = Request([Message("system", "Be brief."), Message("user", "What is the capital of France?")])


@pytest.fixture
def real(request, monkeypatch):
    def open_real(service, tools=False, **settings):
        settings = {"temperature": 0, "max_tokens": 48} | settings
        if service == "local":
            template = str(TOOLS_TEMPLATE) if tools else None
            return model(SMALL_MODEL, context_tokens=1024, chat_template=template, **settings)
        if service == "ollama":
            return model(**request.getfixturevalue("ollama").model(context_tokens=1024, **settings))
        server = request.getfixturevalue("llama_with_tools" if tools else "llama")
        monkeypatch.setenv("LLAMA_KEY", server.env["LLAMA_KEY"])
        if service == "anthropic":
            settings["api_version"] = "2023-06-01"
        return model(**server.model(service, **settings))

    return open_real


@pytest.mark.parametrize("service", FORMATS)
def test_an_answer_and_each_way_that_it_can_end(real, service):
    whole = ask(real(service), CAPITAL)
    assert ("Paris" in whole.text, whole.end) == (True, "finished")
    assert whole.usage.input > 15 and 0 < whole.usage.output < 48 and whole.served

    cut = ask(real(service, max_tokens=2), CAPITAL)
    assert (cut.end, cut.end_detail) == ("cut_off", "cut off at max_tokens: 2")
    assert cut.usage.input == whole.usage.input, "tokens read from the server's cache still count"

    stopped = ask(real(service, stop=["Paris"]), CAPITAL)
    assert (stopped.text.strip(), stopped.end) == (whole.text.partition("Paris")[0].strip(), "finished")


@pytest.mark.parametrize("service", FORMATS)
def test_a_prompt_past_the_context_is_an_error_and_is_never_cut(real, service):
    with pytest.raises(CallError, match="context") as caught:
        ask(real(service), Request([Message("user", "apple pear " * 900)]))
    assert not caught.value.retry and not caught.value.fatal


@pytest.mark.parametrize("service", ["openai-compatible", "ollama", "local"])
def test_structured_output(real, service):
    schema = CITY | {"properties": {"city": {"enum": ["Paris", "Rome"]}}, "additionalProperties": False}
    assert json.loads(ask(real(service, response_schema=schema), CAPITAL).text) == {"city": "Paris"}


@pytest.mark.parametrize("service", FORMATS)
def test_a_tool_loop(real, service):
    agent = real(service, tools=True)
    example = ToolCall("get_weather", {"city": "Rome"})
    messages = [
        Message("user", "What is the weather in Rome?"),
        Message("assistant", calls=(example,)),
        Message("user", "What is the weather in Paris?"),
    ]
    turn = ask(agent, Request(messages, (WEATHER,)))
    assert [(call.name, call.args) for call in turn.calls] == [("get_weather", {"city": "Paris"})]
    assert turn.raw

    # The model is too small to make sense of a result, but the count shows that it was given all of it.
    messages += [turn.as_message(), Message("tool", "snow " * 30, answers=turn.calls[0])]
    following = ask(real(service, tools=True, max_tokens=1), Request(messages, (WEATHER,)))
    assert following.usage.input > turn.usage.input + 20 + 30


def test_llama_cpp_refusing_the_key_is_fatal(llama, monkeypatch):
    monkeypatch.setenv("LLAMA_KEY", "not-the-right-key")
    with pytest.raises(CallError, match="LLAMA_KEY") as caught:
        ask(model(**llama.model()))
    assert caught.value.fatal


def test_ollama_is_loaded_by_the_warm_up_and_known_by_its_digest(ollama):
    smol = model(**ollama.model(context_tokens=512))

    async def warm(http):
        await smol.warm_up(http)
        loaded = await http.fetch("GET", f"{ollama.url}/api/ps", {})
        return json.loads(loaded.body)["models"], await smol.weights_digest(http, offline=False)

    loaded, digest = with_http(warm)
    assert [(each["digest"], each["context_length"]) for each in loaded] == [(digest, 512)]


def test_a_model_that_ollama_lacks_stops_the_run(ollama):
    with pytest.raises(CallError, match="ollama pull absent") as caught:
        with_http(model(**ollama.model("absent")).warm_up)
    assert caught.value.fatal


def check_embeddings(embedder):
    async def embed(http):
        await embedder.warm_up(http)
        return await embedder.embed(["abc", "xyz", "abc"], http)

    first, second, third = with_http(embed)
    assert (
        len(first) == 64
        and first == pytest.approx(third, abs=1e-3)
        and first != pytest.approx(second, abs=1e-3)
    )
    with pytest.raises(CallError, match=r"context|too large"):
        with_http(lambda http: embedder.embed(["long " * 2000], http))


def test_embeddings_from_llama_cpp(tmp_path, monkeypatch):
    with serve_llama(tiny_gguf(tmp_path), purpose="embed") as server:
        monkeypatch.setenv("LLAMA_KEY", server.env["LLAMA_KEY"])
        check_embeddings(model(**server.model()))


def test_embeddings_from_ollama(ollama, tmp_path):
    ollama.create("tiny", f"FROM {tiny_gguf(tmp_path, pooled=True)}")
    check_embeddings(model(**ollama.model("tiny")))
