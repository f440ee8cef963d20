"""What each service's replies mean."""

import random
from pathlib import Path

import pytest
from support.server import Reply, chat
from support.services import (
    CITY,
    HELLO,
    VARIABLES,
    WEATHER,
    answer,
    anthropic_reply,
    ask,
    gemini_reply,
    model,
    ollama_reply,
    responses_reply,
    with_http,
)

from stillgood.core.chat import Message, Request, ToolCall, Usage
from stillgood.core.errors import CallError, SuiteError
from stillgood.models.registry import open_encoder

ROME = {"city": "Rome"}
REASONING = {
    "type": "reasoning",
    "summary": [{"type": "summary_text", "text": "Hm"}],
    "encrypted_content": "e",
}
CHAT_CALL = {
    "id": "c1",
    "type": "function",
    "function": {"name": "get_weather", "arguments": '{"city":"Rome"}'},
}
TURNS_WITH_A_CALL = {
    "openrouter": chat(
        "Looking", "tool_calls", reasoning="Hm", reasoning_details=[{"x": 1}], tool_calls=[CHAT_CALL]
    ),
    "openai": responses_reply(
        REASONING,
        {"type": "message", "phase": "commentary", "content": [{"type": "output_text", "text": "Looking"}]},
        {"type": "function_call", "id": "fc", "call_id": "c1", **CHAT_CALL["function"]},
    ),
    "anthropic": anthropic_reply(
        {"type": "thinking", "thinking": "Hm", "signature": "s"},
        {"type": "redacted_thinking", "data": "d"},
        "Looking",
        {"type": "tool_use", "id": "c1", "name": "get_weather", "input": ROME},
        stop_reason="tool_use",
    ),
    "gemini": gemini_reply(
        {"text": "Hm", "thought": True},
        "Looking",
        {"functionCall": {"id": "c1", "name": "get_weather", "args": ROME}, "thoughtSignature": "s"},
    ),
    "ollama": ollama_reply(
        "Looking",
        thinking="Hm",
        tool_calls=[{"id": "c1", "function": {"name": "get_weather", "arguments": ROME}}],
    ),
}


@pytest.mark.parametrize(
    ("service", "given", "sent_back"),
    [
        ("openrouter", lambda reply: reply["choices"][0]["message"], lambda body: body["messages"][1]),
        ("openai", lambda reply: reply["output"], lambda body: body["input"][1:-1]),
        ("anthropic", lambda reply: reply["content"], lambda body: body["messages"][1]["content"]),
        ("gemini", lambda reply: reply["candidates"][0]["content"], lambda body: body["contents"][1]),
        ("ollama", lambda reply: reply["message"], lambda body: body["messages"][1]),
    ],
)
def test_a_turn_is_read_in_parts_and_goes_back_untouched(services, service, given, sent_back):
    services.script = TURNS_WITH_A_CALL[service]
    turn = ask(model(f"{service}:m"), Request(HELLO.messages, (WEATHER,)))
    assert (turn.text, turn.reasoning, turn.end) == ("Looking", "Hm", "finished")
    assert turn.calls == (ToolCall("get_weather", ROME, "c1"),)

    messages = [*HELLO.messages, turn.as_message(), Message("tool", "9", answers=turn.calls[0])]
    assert ask(model(f"{service}:m"), Request(messages)).raw is None, "it is kept only where there are tools"
    assert sent_back(services.requests[1].body) == given(services.script.body)


def test_a_tool_that_the_service_ran_is_no_call_to_answer(services):
    services.script = responses_reply({"type": "web_search_call", "action": {}}, "a")
    assert ask(model("openai:m")).calls == ()
    services.script = anthropic_reply({"type": "server_tool_use", "name": "web_search", "input": {}}, "a")
    assert ask(model("anthropic:m")).calls == ()


def test_malformed_arguments_are_kept_and_calls_without_ids_are_given_some(services):
    calls = [{"function": {"name": "f", "arguments": text}} for text in ('{"city": ', "", "")]
    services.script = chat(None, "tool_calls", tool_calls=calls)
    turn = ask(model("openrouter:m"), Request(HELLO.messages, (WEATHER,)))
    assert [call.args for call in turn.calls] == ['{"city": ', {}, {}]

    results = [Message("tool", "9", answers=call) for call in turn.calls]
    _, asked, *answered = model("openrouter:m").body(
        Request([*HELLO.messages, turn.as_message(), *results]), 0
    )["messages"]
    ids = [call["id"] for call in asked["tool_calls"]]
    assert len(set(ids)) == 3 and ids == [message["tool_call_id"] for message in answered]


def refused(code, message="No"):
    return Reply({"error": {"code": code, "message": message}}, 400)


def forbidden(**metadata):
    return Reply({"error": {"code": 403, "message": "Request blocked", "metadata": metadata}}, 403)


def incomplete(reason):
    return responses_reply("a", status="incomplete", incomplete_details={"reason": reason})


@pytest.mark.parametrize(
    ("service", "reply", "end"),
    [
        ("openrouter", chat(None, "length"), "cut_off"),
        ("openrouter", chat("a", None), "finished"),
        ("openrouter", chat("a", None, usage=(1, 8)), "cut_off"),
        ("openrouter", chat("a", "content_filter"), "filtered"),
        ("openrouter", chat(None, refusal="No."), "filtered"),
        ("openrouter", Reply({"error": {"code": 403, "metadata": {"flagged_input": "x"}}}, 403), "filtered"),
        ("openrouter", forbidden(patterns=["ignore all"]), "filtered"),
        ("openrouter", forbidden(error_type="content_policy_violation"), "filtered"),
        ("openrouter", forbidden(error_type="refusal"), "filtered"),
        ("openrouter", forbidden(error_type="permission_denied"), "error"),
        ("openrouter", Reply(forbidden().body), "error"),
        ("openrouter", chat("a", "insufficient_system_resource"), "retry"),
        ("openrouter", chat("a", "brand_new"), "error"),
        ("openrouter", Reply({"error": {"code": 502, "message": "Host down"}}), "retry"),
        (
            "openrouter",
            Reply({"choices": [chat("a").body["choices"][0] | {"error": {"code": 429}}]}),
            "retry",
        ),
        ("openrouter", Reply({"choices": []}), "error"),
        ("openrouter", Reply("<html>Sign in</html>"), "error"),
        ("openai", incomplete("max_output_tokens"), "cut_off"),
        ("openai", incomplete("reasoning_deadline_exceeded"), "cut_off"),
        ("openai", incomplete("content_filter"), "filtered"),
        ("openai", incomplete("steered"), "error"),
        ("openai", incomplete(None), "cut_off"),
        ("openai", refused("invalid_prompt", "Flagged as violating our usage policy"), "filtered"),
        ("openai", refused("invalid_prompt", "Expected an array"), "error"),
        ("openai", refused("bio_policy"), "filtered"),
        ("openai", responses_reply(status="failed", error={"code": "bio_policy"}), "filtered"),
        ("openrouter", refused("tool_use_failed"), "filtered"),
        ("openrouter", chat("a a a", "repetition"), "cut_off"),
        ("openrouter", chat(None, "function_call", function_call=CHAT_CALL["function"]), "finished"),
        ("openrouter", Reply({"choices": [{"finish_reason": "stop"}]}), "error"),
        (
            "openai",
            responses_reply({"type": "message", "content": [{"type": "refusal", "refusal": "No"}]}),
            "filtered",
        ),
        ("openai", responses_reply(status="failed", error={"code": "server_error", "message": "x"}), "retry"),
        ("openai", responses_reply("a", status="in_progress"), "error"),
        ("azure", Reply({"error": {"code": "content_filter", "message": "Blocked"}}, 400), "filtered"),
        ("anthropic", anthropic_reply("a", stop_reason="max_tokens"), "cut_off"),
        ("anthropic", anthropic_reply("a", stop_reason="model_context_window_exceeded"), "cut_off"),
        ("anthropic", anthropic_reply(stop_reason="refusal"), "filtered"),
        ("anthropic", anthropic_reply("a", stop_reason="schema_enforcement_failed"), "filtered"),
        ("anthropic", anthropic_reply("a", stop_reason="pause_turn"), "error"),
        ("anthropic", Reply({"type": "error", "error": {"type": "overloaded_error"}}), "retry"),
        ("gemini", gemini_reply(finishReason="MAX_TOKENS", content=None), "cut_off"),
        ("gemini", gemini_reply("a", finishReason="RECITATION"), "filtered"),
        ("gemini", Reply({"promptFeedback": {"blockReason": "OTHER"}}), "filtered"),
        ("gemini", gemini_reply("a", finishReason="MALFORMED_FUNCTION_CALL"), "filtered"),
        ("gemini", gemini_reply(finishReason="UNEXPECTED_TOOL_CALL"), "filtered"),
        ("gemini", gemini_reply("a", finishReason=None), "error"),
        ("gemini", gemini_reply("a", finishReason="CONTINUATION", continuationToken="endless"), "error"),
        ("gemini", Reply({}), "error"),
        ("ollama", ollama_reply("a", "length"), "cut_off"),
        ("ollama", ollama_reply("", "load"), "error"),
        ("ollama", Reply({"error": "runner stopped"}), "error"),
    ],
)
def test_how_a_turn_ends(services, service, reply, end):
    services.script = reply
    try:
        output = ask(model(f"{service}:m", max_tokens=8))
    except CallError as error:
        assert (end, error.fatal) == ("retry" if error.retry else "error", False)
    else:
        assert (output.end, bool(output.end_detail)) == (end, end != "finished")


def test_usage_is_added_up_as_each_service_means_it(services):
    cache, reasoning = {"cached_tokens": 60, "cache_write_tokens": 30}, {"reasoning_tokens": 15}
    in_chat = {"prompt_tokens": 100, "completion_tokens": 5, "total_tokens": 120}
    in_chat |= {"prompt_tokens_details": cache, "completion_tokens_details": reasoning}
    in_responses = {"input_tokens": 100, "output_tokens": 20}
    in_responses |= {"input_tokens_details": cache, "output_tokens_details": reasoning}
    in_anthropic = {"input_tokens": 10, "cache_read_input_tokens": 60, "cache_creation_input_tokens": 30}
    in_anthropic |= {"output_tokens": 20, "output_tokens_details": {"thinking_tokens": 15}}
    in_gemini = {"promptTokenCount": 90, "toolUsePromptTokenCount": 10, "cachedContentTokenCount": 60}
    in_gemini |= {"candidatesTokenCount": 5, "thoughtsTokenCount": 15}
    for service, services.script, written in [
        ("openrouter", Reply(chat("a").body | {"usage": in_chat}), 30),
        ("openai", responses_reply("a", usage=in_responses), 30),
        ("anthropic", anthropic_reply("a", usage=in_anthropic), 30),
        ("gemini", gemini_reply("a", usage=in_gemini), 0),
    ]:
        assert ask(model(f"{service}:m")).usage == Usage(100, 20, 60, written, 15), service


@pytest.mark.parametrize(
    ("text", "reasoning", "left"),
    [
        ("<think>Lyon?</think>Paris", "Lyon?", "Paris"),
        ("\n<think>\nLyon?\n</think>\n\nParis", "Lyon?", "Paris"),
        ("Lyon?\n</think>\nParis", "Lyon?", "Paris"),
        ("<think>Lyon? Or", "Lyon? Or", ""),
        ("<thinking>Lyon?</thinking>\n<reasoning>No.</reasoning>Paris", "Lyon?\n\nNo.", "Paris"),
        ("[THINK]Lyon?[/THINK]Paris", "Lyon?", "Paris"),
        ("Lyon?◁/think▷Paris", "Lyon?", "Paris"),
        ("<|channel|>analysis<|message|>Hm<|end|><|start|>assistant<|channel|>final<|message|>A", "Hm", "A"),
        ("<answer>Paris</answer><reasoning>Hm</reasoning>", "", None),
        ("Wrap it in <think> and </think>.", "", None),
        ('{"tag": "</think>"}', "", None),
    ],
)
def test_think_tags(services, text, reasoning, left):
    services.script = text
    output = ask(model("openrouter:m"))
    assert (output.reasoning, output.text) == (reasoning, text if left is None else left)


@pytest.mark.parametrize("service", VARIABLES)
def test_text_ends_at_a_stop_even_if_the_server_runs_on(services, service):
    services.script = lambda request: answer(request, "Action: look\nObservation: invented")
    output = ask(model(f"{service}:m"), Request(HELLO.messages, (WEATHER,), stop=("\nObservation:",)))
    assert (output.text, output.end, output.raw) == ("Action: look", "finished", None)
    assert b"stillgood" not in services.requests[0].raw


def mangled(data, chance):
    if chance.random() < 0.08:
        return chance.choice([None, 0, -1.5, "", "x", [], {}, [None], {"x": []}, True])
    if isinstance(data, dict):
        return {key: mangled(value, chance) for key, value in data.items() if chance.random() > 0.05}
    return [mangled(item, chance) for item in data] if isinstance(data, list) else data


@pytest.mark.parametrize("service", TURNS_WITH_A_CALL)
def test_a_mangled_reply_is_an_answer_or_a_call_error(services, service):
    chance, reader = random.Random(1), model(f"{service}:m")
    services.script = lambda request: Reply(mangled(TURNS_WITH_A_CALL[service].body, chance))

    async def read_many(http):
        texts = []
        for _ in range(200):
            try:
                texts.append((await reader.send(b'{"tools": []}', http)).text)
            except CallError:
                texts.append(None)
        return texts

    assert {type(text) for text in with_http(read_many)} == {str, type(None)}


def test_only_what_was_set_is_sent(services):
    required = {
        "openrouter": {"model", "messages"},
        "openai": {"model", "input", "store"},
        "anthropic": {"model", "messages", "max_tokens"},
        "gemini": {"contents"},
        "ollama": {"model", "messages", "stream", "truncate", "shift"},
    }
    assert {service: set(model(f"{service}:m").body(HELLO, 3)) for service in required} == required


def test_extra_is_laid_over_the_body(services):
    extra = {"options": {"top_k": 3}, "shift": None}
    body = model("ollama:m", temperature=0, extra=extra).body(HELLO, 0)
    assert body["options"] == {"temperature": 0, "top_k": 3} and "shift" not in body


def test_a_schema_is_strict_only_where_openai_would_take_it(services):
    closed = CITY | {"additionalProperties": False}
    nested = closed | {"properties": {"city": {"type": "array", "items": CITY}}}
    schemas = [closed, CITY, closed | {"required": []}, nested]
    formats = [
        model("openai:m", response_schema=schema).body(HELLO, 0)["text"]["format"] for schema in schemas
    ]
    assert [each["strict"] for each in formats] == [True, False, False, False]


@pytest.mark.parametrize(
    ("id", "settings", "said"),
    [
        ("openai:m", {"seed": 0}, "no `seed`"),
        ("azure:m", {"seed": 1}, "no `seed`"),
        ("anthropic:m", {"temperature": 0}, "2023-06-01"),
        ("gemini:m", {"context_tokens": 99}, "no `context_tokens`"),
        ("ollama:m", {"chat_template": "t.jinja"}, "no `chat_template`"),
        ("local:a/b", {"base_url": "http://localhost"}, "no `base_url`"),
        ("openai-compatible:m", {}, "base_url"),
        ("openai-compatible:m", {"base_url": "localhost:8000"}, "must look like"),
        ("openai:m", {"extra": {"stream": True}}, "read whole"),
        ("antropic:m", {}, "Did you mean `anthropic`"),
        ("gpt-6-luna", {}, "SERVICE:NAME"),
        ("local:smol", {}, "hub repository"),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(services, id, settings, said):
    with pytest.raises(SuiteError, match=said):
        model(id, **settings)


@pytest.mark.parametrize(
    ("host", "url"),
    [
        ("0.0.0.0", "http://127.0.0.1:11434"),
        (":8", "http://127.0.0.1:8"),
        ("box/ollama", "http://box:11434/ollama"),
        ("[::1]", "http://[::1]:11434"),
        ("https://box/v1/", "https://box"),
        ("ollama.com", "https://ollama.com"),
    ],
)
def test_the_ways_to_write_ollama_host(monkeypatch, host, url):
    monkeypatch.setenv("OLLAMA_HOST", host)
    assert model("ollama:m").endpoint == f"{url}/api/chat"


def test_mistral_gets_the_seed_by_its_own_name():
    for host, name in (("api.mistral.ai", "random_seed"), ("api.notmistral.ai", "seed")):
        body = model("openai-compatible:m", base_url=f"https://{host}/v1", seed=7).body(HELLO, 1)
        assert (body.keys() - {"model", "messages"}, body[name]) == ({name}, 8)


def test_prices(services):
    usage = Usage(1000, 500)
    assert model("ollama:m", price={"input": 2, "output": 8}).cost(usage) == pytest.approx(0.006)
    for id in (
        "openai:gpt-6-luna",
        "azure:gpt-6-luna",
        "anthropic:claude-haiku-5-5",
        "gemini:gemini-3.8-flash",
        "gemini:models/gemini-3.8-flash",
    ):
        assert 0 < model(id).cost(Usage(1000, 500, cache_read=900)) < model(id).cost(usage)
    assert model("openai:no-such-model").cost(usage) is None
    assert model("openai-compatible:gpt-6-luna", base_url=services.url).cost(usage) is None

    charge = {
        "prompt_tokens": 1,
        "cost": 0.25,
        "is_byok": True,
        "cost_details": {"upstream_inference_cost": 5},
    }
    services.script = Reply(chat("a").body | {"usage": charge})
    assert ask(model("openrouter:m")).usd == 5.25
    services.script = responses_reply("a", model="gpt-6-luna")
    deployment = model("azure:production")
    assert deployment.cost_of(ask(deployment)) == model("azure:gpt-6-luna").cost(Usage(10, 5))


def test_a_floating_alias_is_noted_with_its_pinned_id(services):
    assert "anthropic:claude-haiku-4-5-20251001" in model("anthropic:claude-haiku-4-5").alias_note(
        "claude-haiku-4-5-20251001"
    )
    assert "gemini:gemini-3.8-flash" in model("gemini:gemini-flash-latest").alias_note("gemini-3.8-flash")
    assert model("anthropic:claude-haiku-5-5").alias_note("claude-haiku-5-5") is None
    assert model("openai-compatible:m", base_url=services.url).alias_note("/models/m.gguf") is None


def test_a_missing_embedding_is_an_error(services):
    services.script = Reply({"data": [{"embedding": [1.0]}]})
    with pytest.raises(CallError, match="1 embeddings for 2"):
        with_http(lambda http: model("openai:m").embed(["a", "b"], http))
    with pytest.raises(SuiteError, match="no embeddings"):
        open_encoder("embedding", "anthropic:m", Path())


def test_a_text_too_long_to_embed_is_not_retried_and_has_a_remedy(services):
    services.script = Reply({"error": {"message": "input is too large to process"}}, 500)
    encoder = open_encoder("embedding", "openai:m", Path())
    with pytest.raises(CallError, match="context_tokens") as caught:
        with_http(lambda http: encoder.encode([("a",)], http))
    assert not caught.value.retry
