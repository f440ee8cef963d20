"""The client: keys, redirects, proxies, certificates and limits."""

import datetime
import gzip
import ipaddress
import itertools
import os
import ssl
import threading
from pathlib import Path

import certifi
import pytest
from support.server import DROP, Reply, ScriptedServer, chat
from support.services import HELLO, KEY, VARIABLES, WEATHER, answer, ask, model, with_http

from stillgood.core import limits
from stillgood.core.chat import Request
from stillgood.core.errors import CallError, SuiteError
from stillgood.models.http import chunks_of
from stillgood.text.privacy import hide_data


@pytest.fixture
def other():
    second = ScriptedServer()
    yield second
    second.stop()


def fetch(url):
    return with_http(lambda http: http.fetch("POST", url, {}, b"{}"))


@pytest.mark.parametrize("service", VARIABLES)
def test_nothing_follows_a_redirect_to_another_host(services, other, service):
    for status in (302, 307, 308):
        services.script = Reply("", status, {"location": f"{other.url}/elsewhere?key={KEY}"})
        with pytest.raises(CallError, match="not sent on") as caught:
            ask(model(f"{service}:m"))
        assert KEY not in str(caught.value)
    assert other.requests == []


def test_a_redirect_within_the_host_is_followed_but_not_for_ever(services):
    services.script = lambda request: (
        "Here" if request.path == "/moved" else Reply("", 308, {"location": "/moved"})
    )
    assert ask(model("openrouter:m")).text == "Here"
    services.script = Reply("", 307, {"location": "/again"})
    with pytest.raises(CallError, match="loop"):
        ask(model("openrouter:m"))


@pytest.mark.parametrize("service", [*VARIABLES, "openai-compatible"])
def test_a_base_url_gets_a_key_only_through_api_key_env(services, monkeypatch, service):
    monkeypatch.setenv("OPENAI_ORG_ID", "org-1")
    monkeypatch.setenv("MINE", "my-own-key")
    ask(model(f"{service}:m", base_url=services.url))
    ask(model(f"{service}:m", base_url=services.url, api_key_env="MINE"))
    without, named = (str(request.headers) for request in services.requests)
    assert KEY not in without + named and "org-1" not in without + named and "my-own-key" in named


@pytest.mark.parametrize("key", ["", "two\nlines", "“curly”"])
def test_a_missing_or_mistyped_key_is_fatal_and_nothing_is_sent(services, monkeypatch, key):
    monkeypatch.setenv("ANTHROPIC_API_KEY", key)
    claude = model("anthropic:m")
    with pytest.raises(CallError, match="ANTHROPIC_API_KEY") as caught:
        ask(claude)
    assert caught.value.fatal and services.requests == []


def test_a_key_pasted_as_api_key_env_is_refused_and_not_shown():
    with pytest.raises(SuiteError, match="never the key") as caught:
        model("openai:m", api_key_env=KEY)
    assert KEY not in str(caught.value)


def test_every_kind_of_secret_is_taken_out_of_answers_and_errors(services, monkeypatch):
    monkeypatch.setenv("TEAM", "secret-9f8e7d6c5b4a")
    url = services.url.replace("//", "//me:secret-password@") + "/v1?api_key=secret-in-query"
    echoing = model(
        "openai-compatible:m", base_url=url, headers={"X-Team": "${env:TEAM}", "X-Api-Key": "secret-typed"}
    )

    def echo(request):
        return f"{request.path} {request.headers} secret-password"

    def call(request):
        return {"id": "1", "function": {"name": "f", "arguments": {echo(request): [echo(request)]}}}

    services.script = lambda r: chat(echo(r), model=echo(r), reasoning=echo(r), tool_calls=[call(r)])
    seen = [echoing.endpoint, repr(hide_data(ask(echoing, Request(HELLO.messages, (WEATHER,)))))]
    for services.script in (
        lambda r: Reply({"error": {"message": echo(r)}}, 400),
        lambda r: Reply(echo(r)),
        lambda r: chat("a", finish="." * 70 + "secret-9f8e7d6c5b4a"),
    ):
        with pytest.raises(CallError) as caught:
            ask(echoing)
        seen.append(str(caught.value))
    sent = services.requests[0]
    assert (sent.path, sent.headers["x-team"]) == (
        "/v1/chat/completions?api_key=secret-in-query",
        "secret-9f8e7d6c5b4a",
    )
    assert "secret" not in str(seen) and sent.headers["authorization"].split()[1] not in str(seen)


def test_a_placeholder_key_is_left_in_answers(services, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "none")
    services.script = lambda request: answer(request, "There is none.")
    assert ask(model("openai:m")).text == "There is none."


def test_the_endpoint_changes_with_what_changes_answers_and_not_with_keys(services, monkeypatch):
    def endpoint(tenant="a", key="k", **settings):
        monkeypatch.setenv("TENANT", tenant)
        return model(
            "anthropic:m", headers={"X-Tenant": "${env:TENANT}", "X-Api-Key": key}, **settings
        ).endpoint

    assert endpoint() == endpoint(key="another")
    assert (
        len(
            {
                endpoint(),
                endpoint("b"),
                endpoint(api_version="2023-06-01"),
                endpoint(base_url=f"{services.url}?v=2"),
            }
        )
        == 4
    )


def test_a_reply_past_the_limit_is_refused_however_it_comes(server):
    bomb = gzip.compress(bytes(limits.ANSWER_BYTES + 1))

    async def stream(http):
        async with http.stream("POST", server.url, {}, b"{}") as reply:
            return [chunk async for chunk in chunks_of(reply)]

    for server.script in (
        Reply(itertools.repeat(bytes(1 << 16))),
        Reply(bomb, headers={"content-encoding": "gzip"}),
    ):
        for read in (lambda: fetch(server.url), lambda: with_http(stream)):
            with pytest.raises(CallError, match="larger than 16 MB"):
                read()


def test_a_chunk_is_handed_over_before_the_next_is_sent(server):
    received = threading.Event()

    def chunks():
        yield b"first"
        yield b"second" if received.wait(20) else b"held back"

    async def stream(http):
        async with http.stream("POST", server.url, {}, b"{}") as reply:
            return [received.set() or chunk async for chunk in chunks_of(reply)]

    server.script = Reply(chunks())
    assert with_http(stream) == [b"first", b"second"]


def test_a_broken_connection_is_worth_a_retry(server):
    def half():
        yield b'{"choices"'
        raise ConnectionError

    for server.script in (DROP, Reply(half(), headers={"connection": "close"})):
        with pytest.raises(CallError, match=server.url) as caught:
            fetch(server.url)
        assert caught.value.retry


@pytest.fixture
def no_proxies(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)


def test_proxy_variables_are_honoured_except_for_loopback(server, other, no_proxies, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other.url)
    server.script = other.script = "a"
    fetch("http://model.invalid/v1")
    fetch(server.url)
    assert [request.path for request in other.requests] == ["http://model.invalid/v1"]
    assert len(server.requests) == 1


def test_no_proxy_may_name_a_port(server, other, no_proxies, monkeypatch, tmp_path):
    url = over_tls(server, tmp_path)
    other.script = Reply("", 502)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    monkeypatch.setenv("HTTPS_PROXY", other.url)
    monkeypatch.setenv("NO_PROXY", f"example.invalid, 127.0.0.1:{server.server_port}")
    assert fetch(url).status == 200 and other.requests == []
    monkeypatch.setenv("NO_PROXY", f"127.0.0.1:{other.server_port}")
    with pytest.raises(CallError):
        fetch(url)
    assert (len(server.requests), len(other.requests)) == (1, 1)


def certificate(folder, address="127.0.0.1", *, is_authority=False):
    from cryptography import x509
    from cryptography.hazmat.primitives import hashes, serialization
    from cryptography.hazmat.primitives.asymmetric import ec

    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.datetime.now(datetime.UTC)
    name, day = x509.Name.from_rfc4514_string("CN=test"), datetime.timedelta(days=1)
    signed = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(address))]), False)
        .add_extension(x509.BasicConstraints(is_authority, None), True)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    (folder / "key").write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    (folder / "cert").write_bytes(signed.public_bytes(pem))
    return folder / "cert", folder / "key"


def over_tls(server, folder, *address, **kind):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(*certificate(folder, *address, **kind))
    server.get_request = lambda: (context.wrap_socket(server.socket.accept()[0], server_side=True), ("", 0))
    server.script = "a"
    return server.url.replace("http", "https")


@pytest.mark.parametrize("variable", ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"])
def test_certificates_are_verified_against_a_store_of_the_users_choice(
    server, tmp_path, no_proxies, monkeypatch, variable
):
    url = over_tls(server, tmp_path)
    with pytest.raises(CallError, match="SSL_CERT_FILE") as caught:
        fetch(url)
    assert caught.value.fatal
    (tmp_path / "bundle").write_bytes(Path(certifi.where()).read_bytes() + (tmp_path / "cert").read_bytes())
    monkeypatch.setenv(variable, str(tmp_path / "bundle"))
    assert fetch(url).status == 200


def test_a_self_signed_authority_may_serve_as_openssl_lets_it(project, server, no_proxies):
    url = over_tls(server, project.path, is_authority=True)
    cases = [{"vars": {"q": number}} for number in range(20)]
    messages = [{"role": "user", "content": "{{ q }}"}]
    project.suite(
        model=server.model | {"base_url": url}, messages=messages, cases=cases, checks=[{"equals": "a"}]
    )
    result = project.run(env={"SSL_CERT_FILE": str(project.path / "cert")})
    assert result.code == 0 and "Task" not in result.text, result.text
    assert {request.headers["host"] for request in server.requests} == {url.removeprefix("https://")}


@pytest.mark.parametrize(("address", "said"), [("127.0.0.1", "self.signed"), ("127.0.0.2", "mismatch")])
def test_nothing_is_sent_to_a_server_that_the_bundle_does_not_vouch_for(
    server, tmp_path, no_proxies, monkeypatch, address, said
):
    url = over_tls(server, tmp_path, address, is_authority=True)
    if said == "self.signed":
        certificate(tmp_path, is_authority=True)  # Another, of the same name.
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert"))
    with pytest.raises(CallError, match=said) as caught:
        fetch(url)
    assert caught.value.fatal and "set SSL_CERT_FILE" not in str(caught.value) and server.requests == []
