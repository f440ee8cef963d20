"""Messages and settings as a config has them."""

import re
from typing import Any

from msgspec import structs

from stillgood.core.chat import Message
from stillgood.core.model_spec import ModelSpec


def as_written(message: Message) -> dict[str, Any]:
    return message.raw or {"role": message.role, "content": message.content}


def blocks_of(message: Message) -> list[dict[str, Any]]:
    content = as_written(message).get("content")
    if not isinstance(content, list):
        return [{"type": "text", "text": content}]
    return list(map(_with_bare_image, content))


def _with_bare_image(block: dict[str, Any]) -> dict[str, Any]:
    """An image variable is a `data:` URL, where Anthropic wants only its content."""
    source = block.get("source") or {}
    if url := re.match(r"data:([\w/+.-]+);base64,", str(source.get("data"))):
        return block | {"source": {"media_type": url[1], **source, "data": source["data"][url.end() :]}}
    return block


def without_place(spec: ModelSpec) -> tuple[ModelSpec, dict[str, str]]:
    """A cloud's `region` and `project` ride in `extra`, but are no part of a request."""
    extra = dict(spec.extra)
    place = extra.pop("place", {})
    return structs.replace(spec, extra=extra), place
