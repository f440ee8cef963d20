"""One request with every kind of part, to send through us and through each SDK."""

import base64
import re

from stillgood.core.chat import Image, Message, Request, ToolCall
from support.services import CITY, WEATHER

PIXELS = b"\x89PNG\r\n\x1a\n"
ENCODED = base64.b64encode(PIXELS).decode()
CLOSED = CITY | {"additionalProperties": False}
ROME, OSLO = ToolCall("get_weather", {"city": "Rome"}, "c1"), ToolCall("get_weather", {"city": "Oslo"}, "c2")
REQUEST = Request(
    [
        Message("system", "Be brief."),
        Message("user", "Weather here?", images=(Image("image/png", ENCODED),)),
        Message("assistant", "Looking.", calls=(ROME, OSLO)),
        Message("tool", "9 C", answers=ROME),
        Message("tool", "no such city", answers=OSLO, is_error=True),
    ],
    tools=(WEATHER,),
    schema=CLOSED,
    stop=("END",),
)
SAMPLING = {"temperature": 0.0, "top_p": 0.5, "max_tokens": 99, "reasoning_effort": "low"}


def send_through_genai(client, server):
    """The same request, with the seed 7, in the types of Google's SDK."""
    from google.genai import types

    calls = [
        types.Part(function_call=types.FunctionCall(id=c.id, name=c.name, args=c.args)) for c in (ROME, OSLO)
    ]
    calls[0].thought_signature = base64.urlsafe_b64decode("skip_thought_signature_validator")
    results = [
        types.Part(function_response=types.FunctionResponse(id=id, name="get_weather", response=response))
        for id, response in (("c1", {"output": "9 C"}), ("c2", {"error": "no such city"}))
    ]
    image = types.Part.from_bytes(data=PIXELS, mime_type="image/png")
    function = types.FunctionDeclaration(
        name=WEATHER.name, description=WEATHER.description, parameters_json_schema=CITY
    )
    client.models.generate_content(
        model="m",
        contents=[
            types.UserContent([image, "Weather here?"]),
            types.ModelContent(["Looking.", *calls]),
            types.UserContent(results),
        ],
        config=types.GenerateContentConfig(
            system_instruction=types.Content(parts=[types.Part(text="Be brief.")]),
            tools=[types.Tool(function_declarations=[function])],
            temperature=0,
            top_p=0.5,
            max_output_tokens=99,
            seed=7,
            stop_sequences=["END"],
            response_mime_type="application/json",
            response_json_schema=CLOSED,
            thinking_config=types.ThinkingConfig(thinking_level="LOW"),
        ),
    )
    # The SDK leaves some nested names in snake case; the service takes either spelling.
    theirs = server.requests[-1]
    for name in (b"parameters_json_schema", b"thinking_level", b"mime_type"):
        theirs.raw = theirs.raw.replace(name, re.sub(rb"_(.)", lambda match: match[1].upper(), name))
