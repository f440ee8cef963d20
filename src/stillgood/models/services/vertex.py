"""`vertex:` models: Gemini and Claude on Google's Vertex AI."""

import re
from pathlib import Path
from typing import Any, ClassVar
from urllib.parse import quote

from stillgood.core.chat import Request
from stillgood.core.errors import CallError, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services.address import first_set
from stillgood.models.services.anthropic import VERSION_WITH_SAMPLING, Anthropic
from stillgood.models.services.cloud import Cloud, region_in
from stillgood.models.services.gemini import Gemini
from stillgood.models.services.sign_in import Identity, SignIn, open_google

_GLOBAL = "https://aiplatform.googleapis.com"
_ANY_PLACE = "/projects/-/locations/-/"


def open_vertex(spec: ModelSpec, folder: Path) -> "Vertex":
    if "/" in spec.name and not re.fullmatch(r"endpoints/\w+", spec.name):
        raise SuiteError(
            "`vertex:` takes the bare name of a Gemini or Claude model, or `endpoints/ID` for a tuned Gemini."
        )
    return (VertexClaude if spec.name.startswith("claude") else VertexGemini)(spec, folder)


class Vertex(Cloud):
    """The project and the location are filled in for each request, so they are no part of the cache's key."""

    own_url = _GLOBAL
    key_variables: ClassVar[tuple[str, ...]] = ()
    priced_as = "google"
    sign_in = SignIn("vertex", open_google)
    permission = "the role Vertex AI User, in a project where the model is enabled"
    project_variables: ClassVar[tuple[str, ...]] = ("GOOGLE_CLOUD_PROJECT",)
    location_variables: ClassVar[tuple[str, ...]] = ("GOOGLE_CLOUD_LOCATION",)

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        self._project = first_set(*self.project_variables)[1]
        self._location = region_in(*self.location_variables) or "global"

    def key_headers(self, variable: str, key: str) -> dict[str, str]:
        return {"authorization": f"Bearer {key}"}

    def authorised(self, identity: Identity | None, url: str, body: bytes) -> tuple[str, dict[str, str]]:
        if not (project := self._project or (identity.place if identity else "")):
            raise CallError(f"{self.spec.id} needs a project. Set GOOGLE_CLOUD_PROJECT.", fatal=True)
        url = url.replace(_ANY_PLACE, f"/projects/{quote(project, safe=':')}/locations/{self._location}/")
        if url.startswith(f"{_GLOBAL}/"):
            url = origin_of(self._location) + url.removeprefix(_GLOBAL)
        return super().authorised(identity, url, body)


class VertexGemini(Vertex, Gemini):
    url_variable = "GOOGLE_VERTEX_BASE_URL"

    def path(self) -> str:
        model = self.name if "/" in self.name else f"publishers/google/models/{quote(self.name)}"
        return f"/{self.version('v1beta1', beta='v1beta1')}{_ANY_PLACE}{model}:generateContent"


class VertexClaude(Vertex, Anthropic):
    url_variable = "ANTHROPIC_VERTEX_BASE_URL"
    project_variables = ("ANTHROPIC_VERTEX_PROJECT_ID", *Vertex.project_variables)
    location_variables = ("CLOUD_ML_REGION", *Vertex.location_variables)

    def path(self) -> str:
        return f"/v1{_ANY_PLACE}publishers/anthropic/models/{quote(self.name, safe='@')}:rawPredict"

    def own_headers(self) -> dict[str, str]:
        return {}  # The version is in the body.

    def write(self, request: Request, index: int) -> dict[str, Any]:
        body = super().write(request, index)
        del body["model"]
        version = "vertex-2023-10-16" if self._version == VERSION_WITH_SAMPLING else self._version
        return body | {"anthropic_version": version}

    def alias_note(self, served: str) -> str | None:
        """Vertex writes a date after `@`, where the reply has a hyphen."""
        note = super().alias_note(served)
        return note and note.replace(f"{self.name}-", f"{self.name}@")


def origin_of(location: str) -> str:
    if location in ("us", "eu"):
        return f"https://aiplatform.{location}.rep.googleapis.com"
    return _GLOBAL if location == "global" else f"https://{location}-aiplatform.googleapis.com"
