"""`bedrock:` models, through Amazon Bedrock's Converse API."""

import re
from pathlib import Path
from urllib.parse import quote

from stillgood.core.errors import CallError
from stillgood.core.model_spec import ModelSpec
from stillgood.models.services.cloud import Cloud, region_in
from stillgood.models.services.sign_in import Identity, SignIn, open_aws
from stillgood.models.wire import bedrock

_ANY_REGION = "https://bedrock-runtime.amazonaws.com"


class Bedrock(Cloud):
    """The region is chosen for each request, so it is no part of the cache's key."""

    codec = bedrock
    own_url = _ANY_REGION
    url_variable = "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"
    key_variables = ("AWS_BEARER_TOKEN_BEDROCK",)
    priced_as = "aws"
    lacks = ("seed", "api_version", "context_tokens")
    sign_in = SignIn("bedrock", open_aws)
    permission = "the action bedrock:InvokeModel, and access to the model"

    def __init__(self, spec: ModelSpec, folder: Path) -> None:
        super().__init__(spec, folder)
        in_arn = re.match(r"arn:[\w-]+:\w+:([a-z0-9-]+):", spec.name)
        self._region = in_arn[1] if in_arn else region_in("AWS_REGION", "AWS_DEFAULT_REGION")

    @property
    def name(self) -> str:
        return self.spec.name.rpartition("/")[2]

    def path(self) -> str:
        return f"/model/{quote(self.spec.name, safe='')}/converse"

    def authorised(self, identity: Identity | None, url: str, body: bytes) -> tuple[str, dict[str, str]]:
        region = self._region or (identity.place if identity else "")
        is_own = url.startswith(f"{_ANY_REGION}/")
        if not region and (is_own or identity):
            raise CallError(f"{self.spec.id} needs a region. Set AWS_REGION, such as us-east-1.", fatal=True)
        if is_own:
            url = f"https://bedrock-runtime.{region}.amazonaws.com{url.removeprefix(_ANY_REGION)}"
        return url, _signature(identity, region, url, body) if identity else {}


def _signature(identity: Identity, region: str, url: str, body: bytes) -> dict[str, str]:
    from botocore.auth import SigV4Auth
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    request = AWSRequest("POST", url, {"content-type": "application/json"}, body)
    credentials = Credentials(identity.access_key, identity.secret_key, identity.token or None)
    SigV4Auth(credentials, "bedrock", region).add_auth(request)
    return {name.lower(): value for name, value in request.headers.items()}
