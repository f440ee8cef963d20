"""The core without its extras, and the check that it installs anywhere."""

import runpy
import zipfile
from pathlib import Path

import pytest
from support.server import Reply
from support.services import responses_reply
from support.suites import cases
from support.tapped import application, samples_of, spent

CHECK = Path(__file__).parents[1] / "scripts/check_install.py"
GET_PRICES = 'the `prices` extra: `pip install ".[prices]"`'


def answer(text):
    usage = {"input_tokens": 9, "output_tokens": 9}
    return Reply({"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage})


@pytest.fixture
def run_core(project, server):
    """Runs a suite on a hosted model, with the extras' packages hidden."""
    project.cold = True
    server.script = answer("fine")
    project.write("prompt.md", "{{ input }}")
    project.write("hidden/sitecustomize.py", "import sys\nsys.modules.update(genai_prices=None, icu4py=None)")
    env = {"PYTHONPATH": "hidden", "ANTHROPIC_API_KEY": "made-up"}

    def run(model=None, **keys):
        model = {"id": "anthropic:claude-haiku-4-5", "base_url": server.url, **(model or {})}
        keys = {"cases": cases("a"), "checks": [{"not_contains": "bad"}]} | keys
        project.suite(prompt="prompt.md", model=model, **keys)
        return project.run(env=env)

    return run


def test_an_unknown_cost_says_how_to_get_prices(run_core):
    result = run_core()
    assert result.code == 0
    assert "cost unknown" in result.text
    assert GET_PRICES in result.text


def test_a_dollar_budget_is_refused_before_any_call(run_core, server):
    result = run_core(budget={"usd": 1})
    assert (result.code, server.requests) == (2, [])
    assert GET_PRICES in result.text


@pytest.mark.parametrize("check", ["usd", "not_usd"])
def test_a_cost_check_gives_no_verdict(run_core, check):
    result = run_core(checks=[{check: {"max": 1}}])
    assert result.code > 1
    assert GET_PRICES in result.text


@pytest.mark.parametrize("id", ["anthropic:claude-haiku-4-5", "azure:gpt-4o"])
def test_answers_cached_without_prices_get_them_once_they_are_installed(run_core, project, server, id):
    if id.startswith("azure"):
        server.script = responses_reply("fine", model="gpt-4o-mini")
    assert run_core({"id": id}, checks=[{"usd": {"max": 1}}]).code == 3
    assert GET_PRICES in run_core({"id": id}, checks=[{"usd": {"max": 1}}]).text
    cached, fresh = project.run(), project.run("--fresh")
    assert (cached.code, spent(cached)) == (0, (0, 1))
    assert samples_of(cached)[0]["usd"] == samples_of(fresh)[0]["usd"]


def test_an_application_s_cached_calls_get_prices_too(run_core, project, server):
    code = """
        def answer(q):
            messages = [{"role": "user", "content": q}]
            body = {"model": "claude-haiku-4-5", "max_tokens": 9, "messages": messages}
            sent = json.dumps(body).encode(), {"content-type": "application/json"}
            reply = urllib.request.urlopen(urllib.request.Request(URL + "/v1/messages", *sent))
            return json.load(reply)["content"][0]["text"]
    """
    application(project, server, code, cases=1, checks=[{"usd": {"max": 1}}])
    assert GET_PRICES in project.run(env={"PYTHONPATH": "hidden"}).text
    result = project.run()
    assert (result.code, spent(result)) == (0, (0, 1)), result.text


def test_a_given_price_needs_no_extra(run_core):
    result = run_core({"price": {"input": 1, "output": 1}}, budget={"usd": 1}, checks=[{"usd": {"max": 1}}])
    assert result.code == 0
    assert result.report["usd"] > 0
    assert "extra" not in result.text


@pytest.mark.parametrize(
    "check", [{"words": {"max": 9}}, {"not_contains": "ไทย", "whole_words": True}, {"label": ["ไทย", "ลาว"]}]
)
def test_thai_words_give_no_verdict_without_their_dictionary(run_core, server, check):
    server.script = answer("ภาษาไทยง่าย")
    result = run_core(cases=[{"vars": {"input": "a"}, "expected": "ไทย"}], checks=[check])
    assert result.code > 1
    assert "the `language` extra" in result.text


def index_of(folder, *wheels):
    """A package index of empty wheels, each given as its file's name and what it requires."""
    for file, requires in wheels:
        name, version = file.split("-")[:2]
        (folder / name).mkdir(parents=True, exist_ok=True)
        with zipfile.ZipFile(folder / name / f"{file}.whl", "w") as wheel:
            about = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
            about += requires and f"Requires-Dist: {requires}\n"
            wheel.writestr(f"{name}-{version}.dist-info/METADATA", about)
        links = (f'<a href="{each.name}">{each.name}</a>' for each in (folder / name).glob("*.whl"))
        (folder / name / "index.html").write_text("".join(links))
    return ["--default-index", folder.as_uri()]


def test_the_wheel_check_follows_each_platforms_own_markers(project):
    pytest.importorskip("uv")
    project.write("pyproject.toml", '[project]\nname = "app"\nversion = "1"\ndependencies = ["outer"]')
    index = index_of(
        project.path / "index",
        ("outer-1-py3-none-any", "inner; sys_platform == 'darwin'"),
        ("inner-1-cp313-cp313-macosx_11_0_arm64", ""),
    )
    missing_wheel = runpy.run_path(str(CHECK))["missing_wheel"]
    assert not missing_wheel(project.path, index, "3.14", "x86_64-pc-windows-msvc")
    assert not missing_wheel(project.path, index, "3.13", "aarch64-apple-darwin")
    assert "inner" in missing_wheel(project.path, index, "3.14", "aarch64-apple-darwin")
