"""A model that calls the tool `lookup` if it is offered, and then answers "Lyon", in every format."""

import json
import struct
import zlib
from base64 import b64encode

from support.server import Reply, chat

HALVES = ("Ly", "on")
ARGUMENTS = {"city": "Lyon"}


def events(documents, last=b""):
    lines = [
        f"event: {each.get('type')}\n" * ("type" in each) + f"data: {json.dumps(each)}\n\n"
        for each in documents
    ]
    chunks = [*(line.encode() for line in lines), *filter(None, [last])]
    return Reply(iter(chunks), headers={"content-type": "text/event-stream"})


def aws_events(named):
    frames = []
    for name, payload in named:
        fields = {b":event-type": name.encode(), b":message-type": b"event"}
        headers = b"".join(
            bytes([len(k)]) + k + b"\7" + struct.pack(">H", len(v)) + v for k, v in fields.items()
        )
        body = json.dumps(payload).encode()
        frame = struct.pack(">II", 16 + len(headers) + len(body), len(headers))
        frame += struct.pack(">I", zlib.crc32(frame)) + headers + body
        frames.append(frame + struct.pack(">I", zlib.crc32(frame)))
    return Reply(iter(frames), headers={"content-type": "application/vnd.amazon.eventstream"})


def in_any_format(request):
    path, body = request.path.partition("?")[0], request.body
    calls = "lookup" in json.dumps(body.get("tools")) and b"population" not in request.raw
    streams = bool(body.get("stream")) or "stream" in path.lower().rpartition("/")[2]
    ends = {
        "completions": _chat,
        "responses": _responses,
        "messages": _messages,
        "interactions": _interaction,
    }
    ends |= {"Content": _gemini, "converse": _converse, "converse-stream": _converse}
    return next((write for end, write in ends.items() if path.endswith(end)), _invoke)(streams, calls)


def _chat(streams, calls):
    call = {
        "index": 0,
        "id": "1",
        "type": "function",
        "function": {"name": "lookup", "arguments": json.dumps(ARGUMENTS)},
    }
    whole = (chat(None, "tool_calls", tool_calls=[call]) if calls else chat("Lyon")).body | {"created": 1}
    if not streams:
        return Reply(whole)
    deltas = [{"tool_calls": [call]}] if calls else [{"content": half} for half in HALVES]
    choices = [[{"index": 0, "delta": {"role": "assistant", **delta}}] for delta in deltas]
    choices.append([{"index": 0, "delta": {}, "finish_reason": whole["choices"][0]["finish_reason"]}])
    chunk = whole | {"object": "chat.completion.chunk"}
    chunks = [chunk | {"choices": each, "usage": None} for each in choices]
    return events([*chunks, chunk | {"choices": []}], b"data: [DONE]\n\n")


def _responses(streams, calls):
    text = {"type": "output_text", "text": "Lyon", "annotations": []}
    call = {"type": "function_call", "call_id": "1", "name": "lookup", "arguments": json.dumps(ARGUMENTS)}
    item = {"id": "i", "status": "completed"} | (
        call if calls else {"type": "message", "role": "assistant", "content": [text]}
    )
    usage = {"input_tokens": 10, "output_tokens": 5, "total_tokens": 15}
    usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
    whole = {"id": "r", "object": "response", "created_at": 1, "model": "m", "status": "completed"}
    whole |= {"output": [item], "usage": usage}
    return (
        events([{"type": "response.completed", "sequence_number": 0, "response": whole}])
        if streams
        else Reply(whole)
    )


def _anthropic_events():
    start = {"id": "m", "role": "assistant", "content": [], "usage": {"input_tokens": 10, "output_tokens": 1}}
    return [
        {"type": "message_start", "message": start},
        {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}},
        *(
            {"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": h}}
            for h in HALVES
        ),
        {"type": "message_delta", "delta": {"stop_reason": "end_turn"}, "usage": {"output_tokens": 5}},
        {"type": "message_stop"},
    ]


def _messages(streams, calls):
    whole = {"id": "m", "type": "message", "role": "assistant", "content": [{"type": "text", "text": "Lyon"}]}
    whole |= {"model": "m", "stop_reason": "end_turn", "usage": {"input_tokens": 10, "output_tokens": 5}}
    return events(_anthropic_events()) if streams else Reply(whole)


def _gemini(streams, calls):
    texts = HALVES if streams else ["Lyon"]
    parts = [{"candidates": [{"content": {"role": "model", "parts": [{"text": text}]}}]} for text in texts]
    parts[-1]["candidates"][0]["finishReason"] = "STOP"
    parts[-1]["usageMetadata"] = {"promptTokenCount": 10, "candidatesTokenCount": 5, "totalTokenCount": 15}
    return events(parts) if streams else Reply(parts[0])


def _interaction(streams, calls):
    end = {"id": "i", "status": "completed", "usage": {"total_input_tokens": 10, "total_output_tokens": 5}}
    if not streams:
        return Reply(
            end | {"steps": [{"type": "model_output", "content": [{"type": "text", "text": "Lyon"}]}]}
        )
    deltas = [{"event_type": "step.delta", "index": 0, "delta": {"type": "text", "text": h}} for h in HALVES]
    start = {"event_type": "step.start", "index": 0, "step": {"type": "model_output"}}
    return events([start, *deltas, {"event_type": "interaction.completed", "interaction": end}])


def _converse(streams, calls):
    stop, usage = (
        {"stopReason": "end_turn"},
        {"usage": {"inputTokens": 10, "outputTokens": 5, "totalTokens": 15}},
    )
    if not streams:
        return Reply(
            {"output": {"message": {"role": "assistant", "content": [{"text": "Lyon"}]}}} | stop | usage
        )
    deltas = [("contentBlockDelta", {"contentBlockIndex": 0, "delta": {"text": half}}) for half in HALVES]
    return aws_events([*deltas, ("messageStop", stop), ("metadata", usage)])


def _invoke(streams, calls):
    chunks = [
        ("chunk", {"bytes": b64encode(json.dumps(each).encode()).decode()}) for each in _anthropic_events()
    ]
    return aws_events(chunks) if streams else _messages(streams, calls)
