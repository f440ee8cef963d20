"""Gemini, from Google's own API or from Vertex AI."""

from stillgood.loading.promptfoo.models.kind import Config, Kind, https, picked, region_named
from stillgood.loading.promptfoo.reading import Reading
from stillgood.models.wire.turns import given


def _google(name: str, config: Config, reading: Reading) -> Config:
    generation = picked(config, "topK stopSequences") | config.get("generationConfig", {})
    if schema := config.get("responseSchema"):
        generation |= {"response_schema": schema, "response_mime_type": "application/json"}
    system = config.get("systemInstruction")
    system = system if isinstance(system, dict | None) else {"parts": [{"text": str(system)}]}
    extra = given(generationConfig=generation, system_instruction=system) | picked(config, "safetySettings")
    host = reading.setting("GOOGLE_API_HOST", "PALM_API_HOST")
    return {
        "temperature": config.get("temperature"),
        "top_p": config.get("topP"),
        "max_tokens": config.get("maxOutputTokens"),
        "api_version": config.get("apiVersion", "v1beta"),
        "base_url": https(host) if host else reading.setting("GOOGLE_API_BASE_URL"),
        "extra": extra | config.get("passthrough", {}),
    }


def _vertex(name: str, config: Config, reading: Reading) -> Config:
    """With a key it needs no project, and no sign-in."""
    has_key = config.get("apiKey") or reading.setting(*_VERTEX.key_variables.split())
    region = config.get("region") or reading.setting("VERTEX_REGION", "GOOGLE_CLOUD_LOCATION")
    place = given(
        region=region_named(region or ("us-central1" if has_key else "global")),
        project=config.get("projectId") or reading.setting("VERTEX_PROJECT_ID", "GOOGLE_PROJECT_ID"),
    )
    settings = _google(name, config, reading)
    return settings | {
        "api_version": config.get("apiVersion") or reading.setting("VERTEX_API_VERSION") or "v1",
        "base_url": (host := reading.setting("VERTEX_API_HOST")) and https(host),
        "extra": settings["extra"] | {"place": place},
        "dialect": "promptfoo-express" if has_key else "promptfoo",
    }


_GOOGLE = Kind(
    "gemini",
    _google,
    "temperature topP topK maxOutputTokens stopSequences generationConfig responseSchema "
    "systemInstruction safetySettings apiVersion passthrough",
    "tools toolConfig tool_choice useAssistantRole service_tier vertexai",
    "GOOGLE_API_KEY GEMINI_API_KEY",
    key_header="x-goog-api-key",
)
_VERTEX = _GOOGLE._replace(
    service="vertex",
    settings=_vertex,
    unsupported=f"{_GOOGLE.unsupported} credentials keyFilename googleAuthOptions scopes expressMode "
    "publisher streaming modelArmor context examples",
    key_variables="VERTEX_API_KEY GOOGLE_API_KEY",
    of_address="apiKey apiHost headers region projectId",
    names="gemini-(?!omni|embedding)",
    needs_key=False,
)
KINDS = {"google:": _GOOGLE, "vertex:chat:": _VERTEX, "vertex:": _VERTEX}
