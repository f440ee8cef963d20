"""The other commands, on a config."""

import json
import re

import pytest
import yaml
from support.node import needs_node
from support.promptfoo import has, provider, saying, write_config

import stillgood

GOOD = "Be kind.\nAlways say please.\n{{say}}"
BAD = GOOD.replace("Always say please.", "Be short.")
TESTS = [saying(f"case {number}", has("please"), description=f"case {number}") for number in range(3)]


def verdicts(result):
    return {suite["name"].partition(": ")[2]: suite["verdict"] for suite in result.report["suites"]}


def test_a_config_is_found_only_where_there_is_no_suite_of_ours(project):
    write_config(project, tests=[saying("x", has("y"))])
    assert project.run().code == 1
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "x"}}], checks=[{"contains": "x"}])
    assert project.run().code == 0
    (project.path / "promptfooconfig.yaml").rename(project.path / "evals.yaml")
    assert project.run("evals.yaml").code == 1


def test_each_pair_has_a_baseline_and_accept_changed_mends_the_one_that_regressed(project, server):
    providers = [provider(server, "small"), provider(server, "large")]
    write_config(project, prompts=[GOOD], providers=providers, tests=TESTS)
    assert project.cli("accept").code == 0
    small, large = (f"promptfooconfig.openai-chat-{name}.baseline.json" for name in ("small", "large"))
    before = project.read(small), project.read(large)
    server.script = lambda request: "no" if request.body["temperature"] else request.prompt
    providers[1]["config"]["temperature"] = 1
    write_config(project, prompts=[GOOD], providers=providers, tests=TESTS[::-1])
    result = project.run()
    assert verdicts(result) == {"openai:chat:small": "pass", "openai:chat:large": "fail"}
    assert set(result.statuses.values()) == {"regressed"}
    assert project.cli("accept", "--changed").code == project.run().code == 0
    assert project.read(small) == before[0] and project.read(large) != before[1]


def test_a_provider_that_is_gone_must_be_accepted(project, server):
    providers = [provider(server, name) for name in "abc"]
    write_config(project, prompts=[GOOD], providers=providers, tests=TESTS)
    project.commit()
    project.cli("accept")
    write_config(project, prompts=[GOOD], providers=providers[:2], tests=TESTS)
    assert "openai-chat-c.baseline.json: this baseline has no suite" in project.run().text
    project.cli("accept", "--changed")
    result = project.run("--against", "main")
    assert result.code == 0 and "openai:chat:c" in result.text


@pytest.mark.parametrize("place", ["inline", "prompt.md", "variable", "default"])
def test_against_compares_wherever_the_wording_is(project, server, place):
    def write(text):
        project.write("prompt.md", text)
        keys = {"prompts": [text if place == "inline" else "file://prompt.md"]}
        if place in ("variable", "default"):
            rules = "file://prompt.md" if place == "variable" else text
            keys = {"prompts": ["{{rules}}"], "defaultTest": {"vars": {"rules": rules}}}
        write_config(project, server, tests=TESTS, **keys)

    write(GOOD)
    project.commit()
    write(BAD)
    assert set(project.run("--against", "main").statuses.values()) == {"regressed"}


def test_against_follows_a_model_that_was_replaced_and_a_prompt_that_moved(project, server):
    server.script = lambda request: "no" if request.body["model"] == "new" else request.prompt
    write_config(
        project, prompts=[GOOD], providers=[provider(server, "a"), provider(server, "old")], tests=TESTS
    )
    project.commit()
    write_config(
        project, prompts=[BAD, GOOD], providers=[provider(server, "a"), provider(server, "new")], tests=TESTS
    )
    suites = project.run("--against", "main").report["suites"]
    assert [suite["cases"][0]["status"] for suite in suites] == ["fail", "fail", "pass", "regressed"]


@pytest.mark.parametrize("as_chat", [False, True])
@pytest.mark.parametrize("flags", [(), ("--against", "main")])
def test_blame_names_the_line(project, server, as_chat, flags):
    def write(text):
        project.write(
            "chat.json", [{"role": "system", "content": "Hello"}, {"role": "user", "content": text}]
        )
        write_config(project, server, prompts=["file://chat.json" if as_chat else text], tests=TESTS)

    write(GOOD)
    if not flags:
        project.cli("accept")
    project.commit()
    write(BAD.replace("{{say}}", "{{say}}\nThanks."))
    text = project.cli("blame", *flags).text
    assert "Always say please." in text and "Thanks." not in text


def test_coverage_finds_the_instruction_that_nothing_tests(project, server):
    write_config(project, server, prompts=[GOOD], tests=TESTS)
    assert "1 of 2" in project.cli("coverage").text


def test_compare_and_model_keep_the_providers_address_and_defaults(project, server):
    write_config(project, server, prompts=[GOOD], tests=TESTS)
    assert (
        project.cli("compare", "--model", "openai:second").code
        == project.run("--model", "openai:third").code
        == 0
    )
    sent = {(one.body["model"], one.body["max_tokens"]) for one in server.requests}
    assert sent == {("scripted", 1024), ("second", 1024), ("third", 1024)}


def test_compare_sets_a_configs_own_prompts_side_by_side(project):
    tests = [saying(f"case {number}", has("please")) for number in range(12)]
    write_config(project, prompts=[{"label": "old", "raw": GOOD}, {"label": "new", "raw": BAD}], tests=tests)
    result = project.cli("compare")
    assert result.code == 0 and "worse" in result.text


def test_model_must_say_which_of_several_it_replaces(project, server):
    write_config(
        project, prompts=[GOOD], providers=[provider(server, "a"), provider(server, "b")], tests=TESTS
    )
    assert project.run("--model", "openai:c").code == 2
    assert project.run("--model", "b=openai:c").code == 0
    assert {one.body["model"] for one in server.requests} == {"a", "c"}


def test_repeat_is_the_number_of_samples(project, server):
    write_config(
        project, server, prompts=[GOOD], tests=TESTS, evaluateOptions={"repeat": 2, "maxConcurrency": 1}
    )
    assert (project.run().code, len(server.requests)) == (0, 6)


def test_load_takes_a_config_with_one_suite(project, monkeypatch):
    monkeypatch.chdir(project.path)
    stillgood.load(write_config(project, tests=[saying("x", has("x"))])).run().assert_good()
    with pytest.raises(stillgood.SuiteError, match="several suites"):
        stillgood.load(write_config(project, prompts=["{{say}}", "{{say}}!"], tests=[saying("x", has("x"))]))


@pytest.mark.parametrize("in_a_file", [False, True])
def test_prompts_keep_their_baselines_when_they_change_places(project, in_a_file):
    def write(*prompts):
        project.write("all.txt", "\n---\n".join(prompts))
        tests = [*TESTS, saying("x", has("x"))]
        write_config(project, prompts=["file://all.txt"] if in_a_file else list(prompts), tests=tests)

    write(GOOD, BAD)
    project.cli("accept")
    project.commit()
    write("New, please: {{say}}", BAD, GOOD)
    assert project.run().code == project.run("--against", "main").code == 0
    write(BAD, GOOD.replace("please", "thanks"))
    suites = project.run().report["suites"]
    assert [suite["cases"][0]["status"] for suite in suites] == ["known_failing", "regressed"]


@pytest.mark.parametrize(("before", "after"), [("ab", "b"), ("b", "ab")])
def test_a_baseline_follows_its_own_provider(project, server, before, after):
    def write(names):
        write_config(project, prompts=[GOOD], providers=[provider(server, one) for one in names], tests=TESTS)

    write(before)
    project.cli("accept")
    write(after)
    project.cli("accept", "--changed")
    (kept,) = project.path.glob("*.baseline.json")
    assert '"openai:b"' in kept.read_text() and "chat-a" not in kept.name


@pytest.mark.parametrize("in_a_file", [False, True])
@pytest.mark.parametrize(
    "assertion",
    [
        has("{{ want | trim }}"),
        {"type": "python", "value": "context['vars']['want'] in output"},
        {"type": "assert-set", "assert": [has("{{want}}")]},
    ],
)
def test_an_edit_to_a_variable_that_an_assertion_reads_must_pass(project, assertion, in_a_file):
    def write(want):
        project.write("want.txt", want)
        default = {"vars": {"want": "file://want.txt" if in_a_file else want}, "assert": [assertion]}
        own = {"description": "own", "vars": {"say": "b", "want": "b"}}
        write_config(project, defaultTest=default, tests=[own, saying("a", description="shared")])

    write("a")
    project.commit()
    write("z")
    result = project.run("--against", "main")
    assert (result.code, result.statuses) == (1, {"own": "pass", "shared": "fail"})


@pytest.mark.parametrize(
    ("assertions", "keys", "code"),
    [
        ([has("a"), has("b")], {"threshold": 1}, 0),
        ([has("a")], {"threshold": 1}, 1),
        ([has("a"), has("b")], {"threshold": 0}, 1),
        ([has("a"), has("b") | {"weight": 0}], {}, 1),
    ],
)
def test_an_assertion_is_gone_only_when_it_stops_counting(project, assertions, keys, code):
    write_config(project, tests=[saying("ab", has("a"), has("b"), threshold=0.5), saying("c")])
    project.cli("accept")
    write_config(project, tests=[saying("ab", *assertions, **keys), saying("c", has("c"))])
    result = project.run()
    assert result.code == code and ("Gone: the check `contains`, from 1 case" in result.text) == code


@pytest.mark.parametrize("flags", [(), ("--against", "main")])
@pytest.mark.parametrize("place", ["rules.md:2", "{{ rules }}, line 2"])
def test_blame_names_the_line_of_a_default_variable(project, place, flags):
    def write(text):
        project.write("rules.md", text)
        rules = "file://rules.md" if "md" in place else text
        write_config(project, prompts=["{{rules}}"], defaultTest={"vars": {"rules": rules}}, tests=TESTS)

    write(GOOD)
    if not flags:
        project.cli("accept")
    project.commit()
    write(f"{BAD}\nThanks.")
    text = project.cli("blame", *flags).text
    assert place in text and "Always say please." in text and "Thanks." not in text


def test_against_runs_a_variables_script_with_the_imports_that_it_had(project):
    project.write("rules.py", "from words import WORD\ndef get_var(*_): return {'output': WORD}")
    project.write("words.py", "WORD = 'please'")
    default = {"vars": {"rules": "file://rules.py"}}
    write_config(project, prompts=["{{rules}} {{say}}"], defaultTest=default, tests=TESTS)
    project.commit()
    project.write("words.py", "WORD = 'now'")
    assert set(project.run("--against", "main").statuses.values()) == {"regressed"}


def test_a_key_anywhere_in_a_providers_config_is_hidden(project, server):
    project.write("app.py", "def call_api(prompt, options, _): return {'output': str(options['config'])}")
    seen = {"type": "python", "value": "'canary-' + '5678' not in str(context['test'])"}
    write_config(
        project,
        providers=[{"id": "file://app.py", "config": {"stores": [{"apiKey": "canary-1234"}]}}],
        defaultTest={"options": {"provider": provider(server, apiKey="canary-5678")}},
        tests=[saying("x", has("stores"), seen)],
    )
    result = project.run()
    assert result.code == project.cli("accept").code == 0
    assert "canary-1234" not in str(result.report) + project.read("promptfooconfig.baseline.json")


def test_a_first_suite_of_ours_does_not_silently_end_a_configs_tests(project):
    own = {"output": "{{ a }}", "cases": [{"vars": {"a": "x"}}], "checks": [{"contains": "x"}]}
    write_config(project, tests=[saying("x", has("x"))])
    project.commit()
    project.write("more/stillgood.yaml", own)
    assert "No longer tested: the suite in promptfooconfig.yaml" in project.run("--against", "main").text
    project.cli("accept", "promptfooconfig.yaml")
    assert len(project.run().report["suites"]) == 2


def test_init_keeps_a_config_and_gives_the_workflow_its_keys(project):
    project.write("app.yaml", {"id": "https://app.test", "config": {"headers": {"a": "{{ env.APP_TOKEN }}"}}})
    judged = saying("x", {"type": "llm-rubric", "value": "kind"})
    write_config(project, providers=["groq:small", "file://app.yaml"], tests=[judged])
    assert project.cli("init", "--github").code == 0 and not (project.path / "stillgood.yaml").exists()
    secrets = re.findall(r"secrets\.(\w+)", project.read(".github/workflows/stillgood.yml"))
    assert secrets == ["APP_TOKEN", "GROQ_API_KEY", "OPENAI_API_KEY"]


def test_a_config_keeps_its_baselines_under_another_ending_and_shares_them_with_none(project):
    path = write_config(project, prompts=[GOOD, BAD], tests=[*TESTS, saying("x", has("x"))])
    project.cli("accept")
    path.rename(path.with_suffix(".yml"))
    assert project.run().code == 0
    write_config(project, tests=TESTS)
    assert "would share their baselines" in project.cli("accept").text


def test_tests_that_differ_only_in_their_assertions_may_change_places(project):
    tests = [saying("x", has(word), description="same") for word in "xy"]
    write_config(project, tests=tests)
    project.cli("accept")
    write_config(project, tests=tests[::-1])
    assert list(project.run().statuses.values()) == ["known_failing", "pass"]


@pytest.mark.parametrize("script", ["asks.py:write", pytest.param("asks.mjs", marks=needs_node)])
def test_a_prompts_function_calls_no_model_in_a_dry_run(project, server, script):
    url, body = f"{server.url}/v1/chat/completions", {"model": "m", "messages": []}
    project.write("asks.py", f"import httpx\ndef write(_): return httpx.post('{url}', json={body}).text")
    asking = {"method": "POST", "body": json.dumps(body)}
    project.write("asks.mjs", f"export default async () => (await fetch('{url}', {asking})).text()")
    server.script = "please"
    write_config(project, prompts=[f"file://{script}"], tests=TESTS[:1])
    result = project.cli("run", "--dry-run")
    assert (result.code, server.requests) == (2, []) and "calls a model" in result.text
    assert project.run().code == 0


@pytest.mark.parametrize("setting", [("temperature", 0, 1), ("stop", ["a"], ["b"])])
def test_providers_with_one_id_keep_their_baselines_when_they_change_places(project, server, setting):
    key, good, bad = setting
    server.script = lambda request: "please" if request.body[key] == good else "no"

    def write(*values):
        providers = [provider(server, **{key: one}) for one in values]
        write_config(
            project, providers=providers, tests=[*TESTS, saying("x", {"type": "regex", "value": "."})]
        )

    write(good, bad)
    project.cli("accept")
    project.commit()
    write(bad, good)
    for result in (project.run(), project.run("--against", "main")):
        statuses = [suite["cases"][0]["status"] for suite in result.report["suites"]]
        assert (result.code, statuses) == (0, ["known_failing", "pass"])


@pytest.mark.parametrize(
    ("files", "install"),
    [
        (["package.json", "package-lock.json"], {"run": "npm ci"}),
        (["evals/package.json"], {"run": "npm install", "working-directory": "evals"}),
        (
            ["package.json", "pnpm-lock.yaml", "evals/package.json"],
            {"run": "corepack enable && pnpm install --frozen-lockfile"},
        ),
        (["package.json", "yarn.lock", ".gitignore"], {"run": "npm install"}),
    ],
)
@pytest.mark.parametrize("name", ["promptfooconfig.yaml", "stillgood.yaml"])
def test_the_workflow_installs_the_packages_that_javascript_needs(project, name, files, install):
    def steps(suite):
        project.write(f"evals/{name}", suite)
        (project.path / ".github/workflows/stillgood.yml").unlink(missing_ok=True)
        assert project.cli("init", "evals", "--github").code == 0
        return yaml.safe_load(project.read(".github/workflows/stillgood.yml"))["jobs"]["stillgood"]["steps"][
            2:-1
        ]

    project.git("init")
    for file in files:
        project.write(file, "yarn.lock" if file == ".gitignore" else "{}")
    is_ours = name == "stillgood.yaml"
    assert steps("python: app.py:ask" if is_ours else "providers: [echo]") == []
    node, packages = steps("javascript: app.ts:ask" if is_ours else "providers: [file://app.mjs]")
    assert node["uses"].startswith("actions/setup-node") and packages == install
