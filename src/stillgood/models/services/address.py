"""Where a service is, and which key may go there."""

import os
import re
from urllib.parse import parse_qsl, urlsplit

from stillgood.core.errors import CallError, SuiteError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.http import origin
from stillgood.models.secrets import expand_env, expanded_if_set, is_only_a_credential
from stillgood.text.privacy import keys
from stillgood.text.strings import fingerprint


def first_set(*variables: str) -> tuple[str, str]:
    """The name and value of the first of these environment variables that is set; else two empty strings."""
    return next(
        ((name, value) for name in variables if (value := os.environ.get(name, "").strip())), ("", "")
    )


class NoAddress(SuiteError):
    """The variable that holds a model's address is not set."""


class Address:
    """A base URL. It may carry a password or a query, which are sent but never shown."""

    def __init__(self, url: str) -> None:
        try:
            self.parts = urlsplit(expand_env(url).strip())
            valid = self.parts.scheme in ("http", "https") and self.parts.hostname and self.parts.port != 0
        except CallError as error:
            raise NoAddress(f"`base_url`: {error}") from None
        except ValueError:
            valid = False
        if not valid:
            raise SuiteError(
                "the model's base URL must look like `http://localhost:8000/v1` or `https://host/v1`."
            )
        self._written = url

    def url(self, path: str) -> str:
        """The address of `path` below this one. `path` may have a query too."""
        path, _, query = path.partition("?")
        query = "&".join(filter(None, (self.parts.query, query)))
        # People often paste the whole address of the endpoint.
        path = self.parts.path.rstrip("/").removesuffix(path) + path
        return self.parts._replace(path=path, query=query, fragment="").geturl()

    def endpoint(self, path: str, headers: dict[str, str]) -> str:
        """`url(path)` with no secret in it, and a digest of whatever else could change an answer."""
        url = self.url(path)
        parts = urlsplit(url)
        settings = [
            (name.lower(), expanded_if_set(value))
            for name, value in (*parse_qsl(parts.query), *sorted(headers.items()))
            if not is_only_a_credential(name)
        ]
        shown = origin(url) + parts.path
        if "${env:" in self._written:
            shown, settings = origin(url), [*settings, ("path", parts.path)]
        return f"{shown}#{fingerprint(settings)}" if settings else shown


class Key:
    """A service's own key goes only to that service: a `base_url` gets one only through `api_key_env`."""

    def __init__(self, spec: ModelSpec, own_variables: tuple[str, ...], *, required: bool) -> None:
        if spec.api_key_env is not None and not re.fullmatch(
            r"[A-Za-z_]\w{0,79}", spec.api_key_env, re.ASCII
        ):
            raise SuiteError(
                "`api_key_env` must be the name of an environment variable, never the key itself."
            )
        self._variables = (spec.api_key_env,) if spec.api_key_env else () if spec.base_url else own_variables
        in_headers = any(is_only_a_credential(name) or "key" in name.lower() for name in spec.headers)
        self._is_arranged = bool(spec.api_key_env or in_headers)
        self._required = bool(spec.api_key_env or (required and self._variables and not in_headers))
        self._model = spec.id
        keys.add(first_set(*self._variables)[1])

    def read(self) -> tuple[str, str]:
        """The variable and its value, which are empty where no key is to be sent."""
        variable, key = first_set(*self._variables)
        if self._required and not key:
            names = " or ".join(self._variables)
            raise CallError(
                f"{self._model} needs a key. Set {names} in the environment or in .env.", fatal=True
            )
        if not (key.isascii() and key.isprintable()):
            raise CallError(f"{variable} holds a line break or a character that no key has.", fatal=True)
        keys.add(key)
        return variable, key

    @property
    def is_given(self) -> bool:
        """Whether the suite or the environment provides one."""
        return self._is_arranged or bool(first_set(*self._variables)[1])

    @property
    def hint(self) -> str:
        """What to do when the service refuses us."""
        if variable := first_set(*self._variables)[0]:
            return f"Check the key in {variable}."
        if self._variables:
            return f"Set {self._variables[0]}."
        return "To send a key to this `base_url`, name its variable in `api_key_env`."
