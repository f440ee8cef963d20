"""Gemini."""

from stillgood.loading.promptfoo.models.kind import Config, Kind, https, picked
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


KINDS = {
    "google:": Kind(
        "gemini",
        _google,
        "temperature topP topK maxOutputTokens stopSequences generationConfig responseSchema "
        "systemInstruction safetySettings apiVersion passthrough",
        "tools toolConfig tool_choice useAssistantRole service_tier vertexai",
        "GOOGLE_API_KEY GEMINI_API_KEY",
    ),
}
