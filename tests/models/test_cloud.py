"""Bedrock, Vertex and Entra, beside the official SDKs.

Each vendor's search for credentials is replaced by a made-up result, since it may probe a metadata address.
"""

import asyncio
import datetime
import json
import sys
import threading
from itertools import count
from types import SimpleNamespace

import msgspec
import pytest
from support.conversation import CLOSED, ENCODED, OSLO, PIXELS, REQUEST, ROME, SAMPLING, send_through_genai
from support.server import Reply
from support.services import CITY, HELLO, WEATHER, answer, ask, bedrock_reply, model, with_http
from support.tapped import application, spent

from stillgood import load
from stillgood.core.chat import PDF, Image, Message, Request, Usage
from stillgood.core.errors import CallError, SuiteError
from stillgood.models.services.bedrock import Bedrock
from stillgood.models.services.openai import Azure
from stillgood.models.services.vertex import Vertex

NOVA = "us.amazon.nova-lite-v1:0"
ARN = f"arn:aws:bedrock:eu-west-3:123456789012:inference-profile/{NOVA}"
IDS = [f"bedrock:{NOVA}", "vertex:gemini-3.8-flash", "vertex:claude-haiku-4-5@20251001", "azure:m"]
AWS_KEYS = "ASIAMADEUP7Q4R9Z2K1X", "made-up-secret-8f3a1c9d7e"
ADDRESSES = ("AWS_ENDPOINT_URL_BEDROCK_RUNTIME", "GOOGLE_VERTEX_BASE_URL")


class Issuer:
    """Gives tokens that last for `seconds`, in each vendor's own class of credentials."""

    def __init__(self):
        self.issued, self.searches, self.seconds, self.on_issue = [], 0, 3600, lambda: None
        self._numbers = count()

    def issue(self):
        self.on_issue()
        self.issued.append(f"made-up-token-5d41b7-{next(self._numbers)}")
        return self.issued[-1], datetime.datetime.now(datetime.UTC) + datetime.timedelta(seconds=self.seconds)

    def for_aws(self):
        from botocore.credentials import DeferredRefreshableCredentials

        def refresh():
            token, expiry = self.issue()
            names = ("access_key", "secret_key", "token", "expiry_time")
            return dict(zip(names, (*AWS_KEYS, token, expiry.isoformat()), strict=True))

        self.searches += 1
        return DeferredRefreshableCredentials(refresh, "made up")

    def for_google(self, scopes):
        from google.auth.credentials import Credentials

        class MadeUp(Credentials):
            def refresh(credentials, request):
                credentials.token, expiry = self.issue()
                credentials.expiry = expiry.replace(tzinfo=None)

        assert scopes == ["https://www.googleapis.com/auth/cloud-platform"]
        self.searches += 1
        credentials = MadeUp()
        credentials._quota_project_id = "payer"
        return credentials, "own-project"

    def for_azure(self):
        from azure.core.credentials import AccessToken

        def get_token(*scopes, **_):
            assert scopes == ("https://cognitiveservices.azure.com/.default",)
            token, expiry = self.issue()
            return AccessToken(token, int(expiry.timestamp()))

        self.searches += 1
        return SimpleNamespace(get_token=get_token)


@pytest.fixture(autouse=True)
def issuer(services, monkeypatch, tmp_path):
    issuer = Issuer()
    monkeypatch.setattr("botocore.session.Session.get_credentials", lambda _: issuer.for_aws())
    monkeypatch.setattr("google.auth.default", issuer.for_google)
    monkeypatch.setattr("azure.identity.DefaultAzureCredential", issuer.for_azure)
    for service in (Bedrock, Vertex, Azure):
        monkeypatch.setattr(service.sign_in, "_provider", None)
    for name in ("AZURE_OPENAI_API_KEY", "OPENAI_BASE_URL", "GEMINI_API_KEY"):
        monkeypatch.delenv(name)
    variables = dict.fromkeys(ADDRESSES, services.url) | {"ANTHROPIC_VERTEX_BASE_URL": f"{services.url}/v1"}
    (tmp_path / "aws").write_text("[default]\nregion = eu-north-1\n")
    variables |= {"AWS_CONFIG_FILE": tmp_path / "aws", "AWS_SHARED_CREDENTIALS_FILE": tmp_path / "none"}
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    return issuer


def token_in(request):
    return request.headers.get("x-amz-security-token") or request.headers["authorization"].split()[1]


def assert_same(server, *headers):
    ours, theirs = server.requests
    assert (ours.path, ours.body) == (theirs.path, theirs.body)
    for name in ("content-type", *headers):
        assert ours.headers[name] == theirs.headers[name], name


def test_bedrock_is_asked_and_signed_as_botocore_does(services, issuer, monkeypatch):
    import botocore.auth
    import botocore.session

    now = botocore.auth.get_current_datetime()
    monkeypatch.setattr(botocore.auth, "get_current_datetime", lambda: now)
    with_pdf = Message("user", "And this.", images=(Image(PDF, ENCODED, "a.pdf"),))
    ours = model(f"bedrock:{ARN}", **SAMPLING)
    assert ask(ours, msgspec.structs.replace(REQUEST, messages=[*REQUEST.messages, with_pdf])).text == "Paris"

    client = botocore.session.Session().create_client(
        "bedrock-runtime",
        "eu-west-3",
        endpoint_url=services.url,
        aws_access_key_id=AWS_KEYS[0],
        aws_secret_access_key=AWS_KEYS[1],
        aws_session_token=issuer.issued[0],
    )
    uses = [{"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.args}} for c in (ROME, OSLO)]
    last = [
        {"toolResult": {"toolUseId": "c1", "content": [{"text": "9 C"}]}},
        {"toolResult": {"toolUseId": "c2", "content": [{"text": "no such city"}], "status": "error"}},
        {"document": {"name": "file 2", "format": "pdf", "source": {"bytes": PIXELS}}},
        {"text": "And this."},
    ]
    image = {"image": {"format": "png", "source": {"bytes": PIXELS}}}
    tool = {"name": WEATHER.name, "description": WEATHER.description, "inputSchema": {"json": CITY}}
    schema = {"jsonSchema": {"name": "answer", "schema": json.dumps(CLOSED)}}
    client.converse(
        modelId=ARN,
        system=[{"text": "Be brief."}],
        messages=[
            {"role": "user", "content": [image, {"text": "Weather here?"}]},
            {"role": "assistant", "content": [{"text": "Looking."}, *uses]},
            {"role": "user", "content": last},
        ],
        inferenceConfig={"maxTokens": 99, "temperature": 0, "topP": 0.5, "stopSequences": ["END"]},
        toolConfig={"tools": [{"toolSpec": tool}]},
        outputConfig={"effort": "low", "textFormat": {"type": "json_schema", "structure": schema}},
    )
    assert_same(services, "host", "x-amz-date", "x-amz-security-token")
    # The same bytes get the same signature.
    theirs = services.requests[1]
    with_http(lambda http: ours.send(theirs.raw, http))
    assert services.requests[2].headers["authorization"] == theirs.headers["authorization"]


@pytest.mark.parametrize(
    ("provider", "config", "place"),
    [
        ("vertex:gemini-3.8-flash", {"region": "us-east5", "projectId": "mine"}, "/mine/locations/us-east5/"),
        ("bedrock:converse:nova", {"region": "sa-east-1"}, "/sa-east-1/bedrock/"),
    ],
)
def test_a_promptfoo_provider_signs_in_at_its_own_place(
    services, issuer, tmp_path, monkeypatch, provider, config, place
):
    monkeypatch.delenv("GOOGLE_API_KEY", raising=False)
    tests = [{"assert": [{"type": "not-equals", "value": "x"}]}]
    written = {"prompts": ["Hi"], "providers": [{"id": provider, "config": config}], "tests": tests}
    (tmp_path / "promptfooconfig.json").write_text(json.dumps(written))
    load(tmp_path / "promptfooconfig.json").run()
    (request,) = services.requests
    assert place in request.path + request.headers["authorization"]
    assert token_in(request) in issuer.issued and "place" not in request.body


def test_gemini_on_vertex_is_asked_as_its_sdk_does(services, issuer, monkeypatch):
    from google import genai
    from google.oauth2.credentials import Credentials

    monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", "europe-west4")
    ask(model("vertex:m", seed=7, **SAMPLING), REQUEST)
    credentials = Credentials(issuer.issued[0], quota_project_id="payer")
    with genai.Client(
        vertexai=True, credentials=credentials, project="own-project", location="europe-west4"
    ) as client:
        send_through_genai(client, services)
    assert_same(services, "authorization", "x-goog-user-project")


def test_claude_on_vertex_is_asked_as_its_sdk_does(services, issuer, monkeypatch):
    from anthropic import AnthropicVertex

    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "general")
    monkeypatch.setenv("ANTHROPIC_VERTEX_PROJECT_ID", "for-claude")
    monkeypatch.setenv("CLOUD_ML_REGION", "us-east5")
    ask(model("vertex:claude-x@2027", max_tokens=99))
    AnthropicVertex(access_token=issuer.issued[0]).messages.create(
        model="claude-x@2027", max_tokens=99, messages=[{"role": "user", "content": "Hello"}]
    )
    assert_same(services, "authorization")
    assert not [request for request in services.requests if "anthropic-version" in request.headers]


@pytest.mark.parametrize("version", ["v1", "2024-10-21"])
def test_entra_s_token_goes_where_the_sdk_puts_it(services, issuer, version):
    import openai

    ask(model("azure:m", api_version=version))
    if version == "v1":
        client = openai.OpenAI(base_url=f"{services.url}/openai/v1/", api_key=lambda: issuer.issued[0])
        client.responses.create(**services.requests[0].body)
    else:
        client = openai.AzureOpenAI(api_version=version, azure_ad_token_provider=lambda: issuer.issued[0])
        client.chat.completions.create(**services.requests[0].body)
    assert_same(services, "authorization")
    assert "api-key" not in services.requests[0].headers


def address_of(id):
    """Where a call would go. Nothing is sent."""
    seen = []

    async def fetch(method, url, headers, body):
        seen.append(url)

    chosen = model(id)
    asyncio.run(chosen.fetch("POST", chosen.address.url(chosen.path()), b"{}", SimpleNamespace(fetch=fetch)))
    return seen[0]


def test_the_host_follows_the_region_and_the_cache_s_key_does_not(monkeypatch):
    from anthropic import AnthropicVertex

    for name in (*ADDRESSES, "ANTHROPIC_VERTEX_BASE_URL"):
        monkeypatch.delenv(name)
    endpoints = [model(id).endpoint for id in IDS]
    converse = "https://bedrock-runtime.{}.amazonaws.com/model/m/converse".format
    assert address_of("bedrock:m") == converse("eu-north-1")
    monkeypatch.setenv("AWS_REGION", "us-west-2")
    assert address_of("bedrock:m") == converse("us-west-2") and ".eu-west-3." in address_of(f"bedrock:{ARN}")
    for location in ("global", "eu", "us-east5"):
        monkeypatch.setenv("GOOGLE_CLOUD_LOCATION", location)
        base = AnthropicVertex(region=location, access_token="made-up").base_url
        assert address_of("vertex:claude-x").startswith(f"{base}projects/own-project/locations/{location}/")
    assert [model(id).endpoint for id in IDS] == endpoints
    monkeypatch.setenv("AWS_REGION", "example.invalid/")
    with pytest.raises(SuiteError, match="AWS_REGION"):
        model("bedrock:m")


@pytest.mark.parametrize("id", IDS)
def test_a_token_is_kept_while_it_lasts_and_renewed_as_it_expires(services, issuer, id):
    issuer.seconds = 20
    ask(model(id))
    issuer.seconds = 3600
    ask(model(id))
    ask(model(id))
    first, second = issuer.issued
    assert ([*map(token_in, services.requests)], issuer.searches) == ([first, second, second], 1)


@pytest.mark.parametrize("id", IDS)
def test_calls_share_one_renewal_which_holds_up_no_other_work(services, issuer, id):
    went_on, chosen = threading.Event(), model(id)
    issuer.seconds, issuer.on_issue = 20, lambda: went_on.wait(30) or pytest.fail("the loop was blocked")
    body = msgspec.json.encode(chosen.body(HELLO, 0))

    async def crowd(http):
        impatient, *calls = [asyncio.create_task(chosen.send(body, http)) for _ in range(9)]
        await asyncio.sleep(0)
        impatient.cancel()
        await asyncio.wait([impatient])
        went_on.set()
        return await asyncio.gather(*calls)

    assert [output.text for output in with_http(crowd)] == ["Paris"] * 8 and len(issuer.issued) == 1


def suite_for(project, id):
    messages = [{"role": "user", "content": "{{ q }}"}]
    cases = [{"id": text, "vars": {"q": text}} for text in ("answer", "error")]
    return project.suite(model=id, messages=messages, cases=cases, checks=[{"contains": "sent"}])


@pytest.mark.parametrize("id", IDS)
def test_credentials_reach_no_file_and_a_cached_run_needs_none(project, services, issuer, monkeypatch, id):
    def echo(request):
        said = f"You sent {request.headers}"
        return Reply({"message": said}, 400) if b"error" in request.raw else answer(request, said)

    monkeypatch.chdir(project.path)
    services.script, path = echo, suite_for(project, id)
    assert "[hidden]" in repr(load(path).run())
    files = b"".join(file.read_bytes() for file in project.path.rglob("*") if file.is_file())
    assert b"You sent" in files
    assert [secret for secret in (*AWS_KEYS, *issuer.issued) if secret.encode() in files] == []

    services.script = lambda request: answer(request, "sent")
    load(path).run(fresh=True).assert_good()
    for service in (Bedrock, Vertex, Azure):
        service.sign_in._provider = None
    load(path).run().assert_good()
    assert issuer.searches == 1


@pytest.mark.parametrize("id", IDS)
def test_a_key_or_a_base_url_means_no_sign_in(services, issuer, monkeypatch, id):
    monkeypatch.setenv("MINE", "my-own-key")
    monkeypatch.setenv("GOOGLE_CLOUD_PROJECT", "p")
    ask(model(id, base_url=services.url))
    ask(model(id, api_key_env="MINE"))
    sent = [request.headers.get("authorization") for request in services.requests]
    assert (sent, issuer.searches) == ([None, "Bearer my-own-key"], 0)


@pytest.mark.parametrize(
    ("id", "module"), [(IDS[0], "botocore.session"), (IDS[1], "google.auth"), (IDS[3], "azure.identity")]
)
def test_what_is_missing_or_refused_stops_the_run_with_a_remedy(services, issuer, monkeypatch, id, module):
    def stopped(words):
        with pytest.raises(CallError) as caught:
            ask(model(id))
        return caught.value.fatal and words in str(caught.value)

    with monkeypatch.context() as without:
        without.setitem(sys.modules, module, None)
        assert stopped(f'pip install ".[{id.partition(":")[0]}]"')
    issuer.on_issue = lambda: {}["session has expired"]
    assert stopped("session has expired") and services.requests == []
    issuer.on_issue, services.script = lambda: None, Reply({"message": "Denied"}, 403)
    assert stopped("The identity that signed in needs")


@pytest.mark.parametrize(
    ("reason", "end"),
    [
        ("stop_sequence", "finished"),
        ("max_tokens", "cut_off"),
        ("model_context_window_exceeded", "cut_off"),
        ("guardrail_intervened", "filtered"),
        ("malformed_tool_use", "filtered"),
    ],
)
def test_how_bedrock_s_turns_end(services, reason, end):
    services.script = bedrock_reply("a", stopReason=reason)
    assert ask(model(IDS[0])).end == end


def test_bedrock_s_signed_reasoning_goes_back_untouched(services):
    thought = {"reasoningContent": {"reasoningText": {"text": "Hm", "signature": "s"}}}
    use = {"toolUse": {"toolUseId": "c1", "name": ROME.name, "input": ROME.args}}
    services.script = bedrock_reply(thought, use, stopReason="tool_use")
    turn = ask(model("bedrock:meta.llama"), Request(HELLO.messages, (WEATHER,)))
    assert (turn.reasoning, turn.calls) == ("Hm", (ROME,))
    result = Message("tool", "closed", answers=ROME, is_error=True)
    body = model("bedrock:meta.llama").body(Request([*HELLO.messages, turn.as_message(), result]), 0)
    assert [message["content"] for message in body["messages"][1:]] == [
        [thought, use],
        [{"toolResult": {"toolUseId": "c1", "content": [{"text": "Error: closed"}]}}],
    ]


def test_prices_and_settings():
    assert all(model(id).cost(Usage(1000, 500)) for id in (*IDS[:3], f"bedrock:{ARN}"))
    older = model(IDS[2], api_version="2023-06-01", temperature=0).body(HELLO, 0)
    assert (older["anthropic_version"], older["temperature"]) == ("vertex-2023-10-16", 0)
    assert "vertex:claude-x@2027" in model("vertex:claude-x").alias_note("claude-x-2027")
    for id, settings in ((IDS[0], {"seed": 1}), (IDS[2], {"temperature": 0}), ("vertex:meta/llama", {})):
        with pytest.raises(SuiteError):
            model(id, **settings)


def test_an_application_s_bedrock_model_can_be_swapped(project, services):
    code = """
        def answer(q):
            body = json.dumps({"messages": [{"role": "user", "content": [{"text": q}]}]}).encode()
            signed = {"authorization": "AWS4-HMAC-SHA256 made-up"}
            request = urllib.request.Request(URL + "/model/own/converse", body, signed)
            return json.load(urllib.request.urlopen(request))["output"]["message"]["content"][0]["text"]
    """
    services.script = bedrock_reply("good")
    application(project, services, code, cases=1, model={"id": IDS[0], "max_tokens": 9})
    result = project.run(env={ADDRESSES[0]: services.url, "AWS_BEARER_TOKEN_BEDROCK": "made-up-key"})
    assert (result.code, spent(result)) == (0, (1, 0)), result.text
    (sent,) = services.requests
    assert (sent.path, token_in(sent)) == ("/model/us.amazon.nova-lite-v1%3A0/converse", "made-up-key")
    assert sent.body.keys() == {"messages", "inferenceConfig"}
