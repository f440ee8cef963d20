"""Our request beside the official SDK's, for the same conversation, on one loopback server."""

import pytest
from support.conversation import CLOSED, ENCODED, OSLO, PIXELS, REQUEST, ROME, SAMPLING, send_through_genai
from support.server import Reply
from support.services import (
    CITY,
    KEY,
    WEATHER,
    ask,
    gemini_reply,
    model,
    with_http,
)

from stillgood.core.chat import Message, Request, ToolCall

DATA_URL = f"data:image/png;base64,{ENCODED}"
FUNCTION = {"name": "get_weather", "description": "Get the weather for a city", "parameters": CITY}
HEADERS = ("authorization", "api-key", "x-api-key", "x-goog-api-key", "anthropic-version", "content-type")
HEADERS += ("openai-organization", "openai-project")


def assert_same(server):
    ours, theirs = server.requests
    assert (ours.method, ours.path) == (theirs.method, theirs.path)
    assert {name: ours.headers.get(name) for name in HEADERS} == {
        name: theirs.headers.get(name) for name in HEADERS
    }
    assert ours.body == theirs.body


def responses_arguments():
    image = {"type": "input_image", "image_url": DATA_URL, "detail": "auto"}
    call = {"type": "function_call", "name": "get_weather"}
    return {
        "model": "m",
        "instructions": "Be brief.",
        "input": [
            {
                "type": "message",
                "role": "user",
                "content": [{"type": "input_text", "text": "Weather here?"}, image],
            },
            {"type": "message", "role": "assistant", "content": "Looking."},
            call | {"call_id": "c1", "arguments": '{"city": "Rome"}'},
            call | {"call_id": "c2", "arguments": '{"city": "Oslo"}'},
            {"type": "function_call_output", "call_id": "c1", "output": "9 C"},
            {"type": "function_call_output", "call_id": "c2", "output": "Error: no such city"},
        ],
        "tools": [{"type": "function", **FUNCTION, "strict": False}],
        "text": {"format": {"type": "json_schema", "name": "answer", "schema": CLOSED, "strict": True}},
        "reasoning": {"effort": "low"},
        "temperature": 0,
        "top_p": 0.5,
        "max_output_tokens": 99,
        "store": False,
    }


def chat_arguments():
    image = {"type": "image_url", "image_url": {"url": DATA_URL}}
    calls = [
        {
            "id": id,
            "type": "function",
            "function": {"name": "get_weather", "arguments": f'{{"city": "{city}"}}'},
        }
        for id, city in (("c1", "Rome"), ("c2", "Oslo"))
    ]
    return {
        "model": "m",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": [{"type": "text", "text": "Weather here?"}, image]},
            {"role": "assistant", "content": "Looking.", "tool_calls": calls},
            {"role": "tool", "tool_call_id": "c1", "content": "9 C"},
            {"role": "tool", "tool_call_id": "c2", "content": "Error: no such city"},
        ],
        "tools": [{"type": "function", "function": FUNCTION}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "answer", "schema": CLOSED, "strict": True},
        },
        "temperature": 0,
        "top_p": 0.5,
        "seed": 7,
    }


def assert_fits(body, params):
    """These SDKs pass nested mappings on unread, so the body is also held to their declared types."""
    from pydantic import TypeAdapter

    def read(value):
        if isinstance(value, dict):
            return {key: read(item) for key, item in value.items()}
        return value if isinstance(value, str | int | float | None) else [read(item) for item in value]

    adapter = TypeAdapter(params)
    assert read(adapter.validate_python(body)) == body


def test_openai(services, monkeypatch):
    import openai
    from openai.types.responses.response_create_params import ResponseCreateParamsNonStreaming

    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("OPENAI_PROJECT_ID", "project-1")
    ours = ask(model("openai:m", **SAMPLING), REQUEST)
    assert ours.text == openai.OpenAI().responses.create(**responses_arguments()).output_text
    assert_same(services)
    assert_fits(services.requests[0].body, ResponseCreateParamsNonStreaming)


def test_azure_v1(services):
    import openai

    ask(model("azure:m", **SAMPLING), REQUEST)
    openai.OpenAI(base_url=f"{services.url}/openai/v1/", api_key=KEY).responses.create(
        **responses_arguments()
    )
    assert_same(services)


@pytest.mark.parametrize("token", ["", "an-entra-token"])
def test_azure_dated(services, monkeypatch, token):
    import openai

    monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
    monkeypatch.delenv("OPENAI_BASE_URL")
    if token:
        monkeypatch.setenv("AZURE_OPENAI_AD_TOKEN", token)
    ask(model("azure:m", seed=5, **SAMPLING), REQUEST, index=2)
    openai.AzureOpenAI().chat.completions.create(
        **chat_arguments(), max_completion_tokens=99, reasoning_effort="low"
    )
    assert_same(services)


def test_openai_compatible(services):
    import openai
    from openai.types.chat.completion_create_params import CompletionCreateParamsNonStreaming

    ask(
        model("openai-compatible:m", base_url=services.url, api_key_env="OPENAI_API_KEY", seed=7, **SAMPLING),
        REQUEST,
    )
    openai.OpenAI().chat.completions.create(
        **chat_arguments(), max_tokens=99, reasoning_effort="low", stop=["END"]
    )
    assert_same(services)
    assert_fits(services.requests[0].body, CompletionCreateParamsNonStreaming)


def test_openrouter(services):
    import openai

    ask(model("openrouter:m", seed=7, **SAMPLING), REQUEST)
    own = {"reasoning": {"effort": "low"}, "provider": {"require_parameters": True}}
    openai.OpenAI().chat.completions.create(**chat_arguments(), max_tokens=99, extra_body=own)
    assert_same(services)


def test_anthropic(services):
    import anthropic
    from anthropic.types.message_create_params import MessageCreateParamsNonStreaming

    ask(model("anthropic:m", max_tokens=99, reasoning_effort="low"), REQUEST)
    image = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": ENCODED}}
    uses = [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.args} for call in (ROME, OSLO)
    ]
    results = [
        {"type": "tool_result", "tool_use_id": "c1", "content": "9 C"},
        {"type": "tool_result", "tool_use_id": "c2", "content": "no such city", "is_error": True},
    ]
    anthropic.Anthropic().messages.create(
        model="m",
        max_tokens=99,
        system="Be brief.",
        messages=[
            {"role": "user", "content": [image, {"type": "text", "text": "Weather here?"}]},
            {"role": "assistant", "content": [{"type": "text", "text": "Looking."}, *uses]},
            {"role": "user", "content": results},
        ],
        tools=[{"name": "get_weather", "description": WEATHER.description, "input_schema": CITY}],
        stop_sequences=["END"],
        output_config={"effort": "low", "format": {"type": "json_schema", "schema": CLOSED}},
    )
    assert_same(services)
    assert_fits(services.requests[0].body, MessageCreateParamsNonStreaming)


def test_a_schema_keeps_the_keywords_that_anthropics_sdk_keeps(services):
    from anthropic import transform_schema

    def undescribed(part):
        if isinstance(part, list):
            return [undescribed(item) for item in part]
        return (
            {k: k == "description" or undescribed(v) for k, v in part.items()}
            if isinstance(part, dict)
            else part
        )

    schema = {
        "type": "object",
        "properties": {
            "score": {"type": "integer", "minimum": 1, "maximum": 5},
            "tags": {"type": "array", "minItems": 2, "items": {"type": "string", "format": "email"}},
            "mood": {"type": ["string", "null"], "enum": ["glad", None]},
            "one": {"type": ["integer", "null"], "const": 1},
            "pair": {"type": "array", "enum": [[1, 2]]},
            "minimum": {"oneOf": [{"$ref": "#/$defs/City"}, {"type": "null"}]},
        },
        "$defs": {"City": CITY},
    }
    sent = model("anthropic:m", response_schema=schema).body(Request([]), 0)["output_config"]["format"][
        "schema"
    ]
    assert undescribed(sent) == undescribed(transform_schema(schema))
    assert '"maximum": 5' in sent["properties"]["score"]["description"]


def test_gemini(services):
    from google import genai

    ask(model("gemini:m", seed=7, **SAMPLING), REQUEST)
    with genai.Client() as client:
        send_through_genai(client, services)
    assert_same(services)


def test_gemini_continues_a_long_answer_as_its_sdk_does(services):
    from google import genai

    def in_two_pieces(request):
        if "continuationToken" in request.body:
            return gemini_reply("ris")
        return gemini_reply("Pa", finishReason="CONTINUATION", continuationToken="bW9yZQ==")

    services.script = in_two_pieces
    ours = ask(model("gemini:m"))
    with genai.Client() as client:
        theirs = client.models.generate_content(model="m", contents="Hello")
    assert (
        (ours.text, ours.usage.output)
        == (theirs.text, theirs.usage_metadata.candidates_token_count)
        == ("Paris", 10)
    )
    assert services.requests[1].body["continuationToken"] == services.requests[3].body["continuationToken"]


def test_ollama(services):
    from ollama import Client

    without_ids = [ToolCall(call.name, call.args) for call in (ROME, OSLO)]
    messages = [*REQUEST.messages[:2], Message("assistant", "Looking.", calls=tuple(without_ids))]
    messages.append(Message("tool", "9 C", answers=without_ids[0]))
    ask(
        model("ollama:m", seed=7, context_tokens=2048, **SAMPLING),
        Request(messages, (WEATHER,), CLOSED, ("END",)),
    )
    calls = [{"function": {"name": call.name, "arguments": call.args}} for call in without_ids]
    Client().chat(
        "m",
        [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Weather here?", "images": [PIXELS]},
            {"role": "assistant", "content": "Looking.", "tool_calls": calls},
            {"role": "tool", "content": "9 C", "tool_name": "get_weather"},
        ],
        tools=[{"type": "function", "function": FUNCTION}],
        format=CLOSED,
        think="low",
        options={
            "temperature": 0,
            "top_p": 0.5,
            "num_predict": 99,
            "num_ctx": 2048,
            "seed": 7,
            "stop": ["END"],
        },
    )
    ours, theirs = services.requests
    assert (ours.path, ours.headers["authorization"]) == (theirs.path, theirs.headers["authorization"])
    assert ours.body == theirs.body | {"truncate": False, "shift": False}


@pytest.mark.parametrize("service", ["openai", "azure"])
def test_embeddings(services, monkeypatch, service):
    import openai

    services.script = Reply({"data": [{"index": 1, "embedding": [2.0]}, {"index": 0, "embedding": [1.0]}]})
    if service == "azure":
        monkeypatch.setenv("OPENAI_API_VERSION", "2024-10-21")
        monkeypatch.delenv("OPENAI_BASE_URL")
    assert with_http(lambda http: model(f"{service}:m").embed(["a", "b"], http)) == [[1.0], [2.0]]
    client = openai.AzureOpenAI() if service == "azure" else openai.OpenAI()
    client.embeddings.create(model="m", input=["a", "b"], encoding_format="float")
    assert_same(services)
