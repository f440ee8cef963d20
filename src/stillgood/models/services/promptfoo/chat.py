"""Those that speak OpenAI's formats."""

from typing import Any, ClassVar

from stillgood.core.chat import Request
from stillgood.models.services import openai
from stillgood.models.services.promptfoo.written import as_written
from stillgood.models.wire import chat
from stillgood.models.wire.turns import given


class Chat(openai.OpenAI):
    codec = chat


class Responses(openai.OpenAI):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        messages = list(map(as_written, request.messages))
        is_text = len(messages) == 1 and request.messages[0].raw is None
        return given(
            model=self.spec.name,
            input=messages[0]["content"] if is_text else messages,
            max_output_tokens=self.spec.cap,
            temperature=self.spec.temperature,
            top_p=self.spec.top_p,
            reasoning=given(effort=self.spec.reasoning_effort),
            text={"format": {"type": "text"}},
        )


class Groq(openai.Compatible):
    own_url = "https://api.groq.com/openai/v1"
    key_variables: ClassVar[tuple[str, ...]] = ("GROQ_API_KEY",)
    priced_as = "groq"


class DeepSeek(openai.Compatible):
    own_url = "https://api.deepseek.com/v1"
    key_variables: ClassVar[tuple[str, ...]] = ("DEEPSEEK_API_KEY",)
    priced_as = "deepseek"


class OpenRouter(openai.OpenRouter):
    def write(self, request: Request, index: int) -> dict[str, Any]:
        return chat.write_request(self.spec, request, index)


class Azure(openai.Azure):
    key_variables = ("AZURE_API_KEY", "AZURE_OPENAI_API_KEY")

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return chat.write_request(self.spec, request, index)


class Cerebras(openai.Compatible):
    own_url, url_variable = "https://api.cerebras.ai/v1", "CEREBRAS_API_BASE_URL"
    key_variables = ("CEREBRAS_API_KEY",)
    priced_as = "cerebras"


class Fireworks(openai.Compatible):
    own_url, url_variable = "https://api.fireworks.ai/inference/v1", "FIREWORKS_API_BASE_URL"
    key_variables = ("FIREWORKS_API_KEY",)
    priced_as = "fireworks"


class GitHub(openai.Compatible):
    own_url, url_variable = "https://models.github.ai/inference", "GITHUB_MODELS_API_BASE_URL"
    key_variables = ("GITHUB_TOKEN",)


class Perplexity(openai.Compatible):
    own_url, url_variable = "https://api.perplexity.ai", "PERPLEXITY_API_BASE_URL"
    key_variables = ("PERPLEXITY_API_KEY",)
    priced_as = "perplexity"


class Together(openai.Compatible):
    own_url, url_variable = "https://api.together.xyz/v1", "TOGETHER_API_BASE_URL"
    key_variables = ("TOGETHER_API_KEY",)
    priced_as = "together"


class XAI(openai.Compatible):
    own_url, url_variable = "https://api.x.ai/v1", "XAI_API_BASE_URL"
    key_variables = ("XAI_API_KEY",)
    priced_as = "x-ai"


class Mistral(openai.Compatible):
    own_url, url_variable = "https://api.mistral.ai/v1", "MISTRAL_API_BASE_URL"
    key_variables = ("MISTRAL_API_KEY",)
    priced_as = "mistral"

    def write(self, request: Request, index: int) -> dict[str, Any]:
        return super().write(request, index) | {"random_seed": None}


class HuggingFace(openai.Compatible):
    own_url = "https://router.huggingface.co/v1"
    key_variables = ("HF_TOKEN", "HF_API_TOKEN")
    needs_key = False
