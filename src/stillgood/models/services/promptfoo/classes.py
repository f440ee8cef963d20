"""From a model's service and dialect to its class."""

from stillgood.core.errors import SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.base import Model
from stillgood.models.services.openai import Compatible
from stillgood.models.services.promptfoo import chat, claude, google, text
from stillgood.text.strings import suggest

_USUAL: dict[str, type[Model]] = {
    "anthropic": claude.Anthropic,
    "azure": chat.Azure,
    "bedrock": claude.BedrockClaude,
    "cerebras": chat.Cerebras,
    "deepseek": chat.DeepSeek,
    "echo": text.Echo,
    "fireworks": chat.Fireworks,
    "gemini": google.Gemini,
    "github": chat.GitHub,
    "groq": chat.Groq,
    "huggingface": chat.HuggingFace,
    "litellm": Compatible,
    "mistral": chat.Mistral,
    "ollama": text.Ollama,
    "openai": chat.Chat,
    "openrouter": chat.OpenRouter,
    "perplexity": chat.Perplexity,
    "togetherai": chat.Together,
    "vertex": google.Vertex,
    "xai": chat.XAI,
}
_OTHERS: dict[tuple[str, str | None], type[Model]] = {
    ("bedrock", "promptfoo-converse"): claude.Converse,
    ("huggingface", "promptfoo-generate"): text.TextGeneration,
    ("openai", "promptfoo-responses"): chat.Responses,
    ("vertex", "promptfoo-express"): google.VertexExpress,
}


def class_for(spec: ModelSpec) -> type[Model]:
    if spec.service not in _USUAL:
        raise SuiteError(f"`{spec.id}` cannot be asked as promptfoo would. {suggest(spec.service, _USUAL)}")
    return _OTHERS.get((spec.service, spec.dialect), _USUAL[spec.service])
