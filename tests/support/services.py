"""Each service's side of the wire, and a way to call a model class without the engine."""

import asyncio
from pathlib import Path

import msgspec

from stillgood.core.chat import Message, Request, Tool
from stillgood.core.model_spec import ModelSpec
from stillgood.models.http import Http
from stillgood.models.registry import open_model
from support.server import Reply, chat

KEY = "sk-test/Zq81+vX0pLm4"
HELLO = Request([Message("user", "Hello")])
CITY = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
WEATHER = Tool("get_weather", "Get the weather for a city", CITY)

VARIABLES = {
    "openai": ("OPENAI_BASE_URL", "OPENAI_API_KEY"),
    "azure": ("AZURE_OPENAI_ENDPOINT", "AZURE_OPENAI_API_KEY"),
    "anthropic": ("ANTHROPIC_BASE_URL", "ANTHROPIC_API_KEY"),
    "gemini": ("GOOGLE_GEMINI_BASE_URL", "GEMINI_API_KEY"),
    "openrouter": ("OPENROUTER_BASE_URL", "OPENROUTER_API_KEY"),
    "ollama": ("OLLAMA_HOST", "OLLAMA_API_KEY"),
}


def environment(url):
    """Points every service at `url`, each with `KEY`."""
    return {
        name: value for names in VARIABLES.values() for name, value in zip(names, (url, KEY), strict=True)
    }


def model(id, folder=Path(), **settings):
    return open_model(msgspec.convert({"id": id, **settings}, ModelSpec), folder)


def with_http(work):
    async def run():
        http = Http()
        try:
            return await work(http)
        finally:
            await http.close()

    return asyncio.run(run())


def ask(model, request=HELLO, index=0):
    return with_http(lambda http: model.send(msgspec.json.encode(model.body(request, index)), http))


def responses_reply(*items, **fields):
    items = [_output_text(item) if isinstance(item, str) else item for item in items]
    usage = {"input_tokens": 10, "output_tokens": 5}
    return Reply(
        {"status": "completed", "model": "m", "output": items, "usage": usage, "error": None} | fields
    )


def _output_text(text):
    return {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]}


def anthropic_reply(*blocks, **fields):
    blocks = [{"type": "text", "text": block} if isinstance(block, str) else block for block in blocks]
    usage = {"input_tokens": 10, "output_tokens": 5}
    return Reply({"model": "m", "content": blocks, "stop_reason": "end_turn", "usage": usage} | fields)


def gemini_reply(*parts, usage=None, **fields):
    parts = [{"text": part} if isinstance(part, str) else part for part in parts]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"} | fields
    usage = usage or {"promptTokenCount": 10, "candidatesTokenCount": 5}
    return Reply({"candidates": [candidate], "usageMetadata": usage, "modelVersion": "m"})


def bedrock_reply(*blocks, **fields):
    content = [{"text": block} if isinstance(block, str) else block for block in blocks]
    output, usage = (
        {"message": {"role": "assistant", "content": content}},
        {"inputTokens": 10, "outputTokens": 5},
    )
    return Reply({"output": output, "stopReason": "end_turn", "usage": usage} | fields)


def ollama_reply(text, done_reason="stop", **message):
    message = {"role": "assistant", "content": text, **message}
    counts = {"prompt_eval_count": 10, "eval_count": 5}
    return Reply({"model": "m", "message": message, "done": True, "done_reason": done_reason, **counts})


def answer(request, text):
    """`text`, in the format that the request's path asks for."""
    path = request.path.partition("?")[0]
    if path.endswith("/api/tags"):
        return Reply({"models": []})
    writers = {"/responses": responses_reply, "/messages": anthropic_reply, "/api/chat": ollama_reply}
    writers |= {":generateContent": gemini_reply, "/chat/completions": chat}
    writers |= {"/converse": bedrock_reply, ":rawPredict": anthropic_reply}
    return next(write for ending, write in writers.items() if path.endswith(ending))(text)
