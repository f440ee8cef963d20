"""What the services share that sign in where they are given no key."""

import re
from typing import ClassVar

from stillgood.core.errors import CallError, SuiteError, the_extra
from stillgood.models.http import Http, Reply
from stillgood.models.services.address import first_set
from stillgood.models.services.service import Service
from stillgood.models.services.sign_in import Identity, SignIn


class Cloud(Service):
    """Like a key, a sign-in goes only to the service's own address, and never to a suite's `base_url`."""

    needs_key = False
    sign_in: ClassVar[SignIn]
    permission: ClassVar[str]
    """What the identity needs."""

    def authorised(self, identity: Identity | None, url: str, body: bytes) -> tuple[str, dict[str, str]]:
        """The address to send `body` to, and the headers that prove `identity`, if there is one."""
        return url, identity.as_bearer() if identity else {}

    async def fetch(self, method: str, url: str, body: bytes | None, http: Http) -> Reply:
        headers = self.headers(http)
        url, proof = self.authorised(await self._identity(), url, body or b"")
        return await http.fetch(method, url, headers | proof, body)

    async def warm_up(self, http: Http) -> None:
        """The first sign-in may take seconds, which are not the model's."""
        await super().warm_up(http)
        self.headers(http)
        await self._identity()

    @property
    def key_hint(self) -> str:
        return f"The identity that signed in needs {self.permission}." if self._signs_in else super().key_hint

    @property
    def _signs_in(self) -> bool:
        return not (self.spec.base_url or self.key.is_given)

    async def _identity(self) -> Identity | None:
        try:
            return await self.sign_in.identity() if self._signs_in else None
        except ImportError:
            cause = f"signing in needs {the_extra(self.sign_in.extra)}".rstrip(".")
        except CallError as error:
            cause = str(error).rstrip(".")
        key = f" To use a key, set {' or '.join(self.key_variables)}." if self.key_variables else ""
        raise CallError(f"{self.spec.id}: {cause}.{key}", fatal=True)


def region_in(*variables: str) -> str:
    """The first that is set. It becomes part of a host's name."""
    variable, region = first_set(*variables)
    if not re.fullmatch(r"[a-z0-9-]*", region):
        raise SuiteError(f"{variable} must be a region's id, of small letters, digits and hyphens.")
    return region
