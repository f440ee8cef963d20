"""`javascript` as a target: how it is loaded, what it may return, and how it may go wrong."""

import os
import signal
import time
from pathlib import Path

import pytest
from support.node import application, install_packages, needs_node, needs_packages, said
from support.tapped import samples_of

from stillgood import Case, Suite, checks

pytestmark = needs_node

CASES = [{"id": "one", "vars": {"q": "hi"}}]


def suite(project, reference, **keys):
    project.suite(**{"javascript": reference, "cases": CASES, "checks": [{"equals": "hi!"}]} | keys)


@pytest.mark.parametrize(
    ("reference", "code"),
    [
        ("app.mjs:answer", "await 0; export const answer = async ({ q }) => q + '!'"),
        ("app.mjs", "export default (vars) => vars.q + process.env.MARK"),
        ("app.js:answer", "module.exports = { mark: '!', answer({ q }) { return q + this.mark } }"),
        ("my app/app.cjs", "module.exports = ({ q, mark = '!' }) => require('near')(q) + mark"),
        ("app.cjs:default", "exports.__esModule = true; exports.default = ({ q }) => q + '!'"),
        ("app.mjs:bot.say", "export const bot = new (class { #m = '!'; say({ q }) { return q + this.#m } })"),
    ],
)
def test_each_kind_of_module_and_export_runs(project, reference, code):
    project.write(reference.partition(":")[0], code)
    project.write("node_modules/near/index.js", "module.exports = (text) => text")
    project.write(".env", "MARK=!")
    suite(project, reference)
    assert (result := project.run()).code == 0, result.text


@needs_packages
@pytest.mark.parametrize("kind", ["module", "commonjs"])
def test_typescript_runs_with_enums_paths_and_its_own_line_numbers(project, kind):
    install_packages(project)
    project.write("web/package.json", {"type": kind})
    project.write("web/tsconfig.json", {"compilerOptions": {"paths": {"@/*": ["./lib/*"]}}})
    project.write("web/lib/marks.ts", "export enum Mark { Loud = '!' }")
    project.write("web/lib/say.ts", "interface A {}\n\nexport const say = (q?: string): string => q!.trim()")
    code = "import { Mark } from '@/marks'; import { say } from './lib/say';\n"
    project.write("web/app.ts", code + "export default ({ q }: { q?: string }) => say(q) + Mark.Loud")
    suite(project, "web/app.ts", cases=[*CASES, {"id": "none", "vars": {"other": 1}}], cache=True)
    result = project.run()
    assert result.statuses == {"one": "pass", "none": "error"}, result.text
    assert "(reading 'trim') (web/lib/say.ts:3)" in said(result)
    project.write("web/lib/marks.ts", "export enum Mark { Loud = '?' }")
    assert project.run().statuses["one"] == "fail"
    project.write("web/lib/marks.ts", "\nexport enum {")
    assert "web/lib/marks.ts:2: " in project.run().text


@pytest.mark.parametrize(
    ("reference", "code", "message"),
    [
        (
            "app.mjs:answr",
            "export function answer() {}",
            "does not export `answr`. Its functions are answer.",
        ),
        ("app.mjs", "export function answer() {}", "has no default export"),
        ("app.mjs:answer", "export const answer = 1", "has no function as its `answer`"),
        ("app.mjs:answer", "\nexport function answer( {", "app.mjs:2: app.mjs threw SyntaxError"),
        ("app.mjs:answer", "import './broken.mjs'", "broken.mjs:3: app.mjs threw SyntaxError"),
        ("app.cjs:answer", "\nlet x x", "app.cjs:2: app.cjs threw SyntaxError"),
        ("app.mjs:answer", "\nthrow Error('no key')", "app.mjs:2: app.mjs threw Error: no key"),
        ("app.cjs:answer", "\nprocess.exit(0)", "app.cjs:2: app.cjs called process.exit(0)"),
        ("app.mjs:answer", "import 'absent'", "Cannot find package 'absent'"),
        ("app.ts:answer", "enum A { B }; export const answer = () => A.B", "npm install --save-dev tsx"),
        ("app.mjs:answer", "export const answer = ({ qq }) => qq", "variable `qq`. Did you mean `q`?"),
        ("app.py:answer", "", "Write it like app.ts:name"),
    ],
)
def test_a_fault_in_the_module_is_refused_before_any_case(project, reference, code, message):
    project.write(reference.partition(":")[0], code)
    project.write("broken.mjs", "\n\nlet x x")
    suite(project, reference)
    result = project.run()
    assert result.code == 2 and message in said(result), result.text


def test_a_missing_file_or_node_is_named(project):
    suite(project, "app.mjs")
    assert "stillgood.yaml:1: there is no file app.mjs" in project.run().text
    project.write("app.mjs", "export default () => 'hi!'")
    result = project.run(env={"PATH": str(project.path)})
    assert result.code == 2 and "stillgood.yaml:1: JavaScript needs Node.js" in result.text


RESULTS = {
    "data": ("({ a: [1, null] })", '{"a": [1, null]}'),
    "messages": ("[{ role: 'user', content: 'q' }, { role: 'assistant', content: 'hi' }]", "hi"),
    "generator": ("(async function* () { yield 'h'; yield 'i' })()", "hi"),
    "bytes": ("new Blob(['hé']).stream()", "hé"),
    "pieces": ("(function* () { yield 'h'; yield 'i' })()", "hi"),
    "buffer": ("Buffer.from('hé')", "hé"),
    "blob": ("new Blob(['hé'])", "hé"),
    "response": ("Response.json('hi')", "hi"),
}
NO_ANSWERS = {
    "nothing": ("undefined", "returned undefined. Return the answer."),
    "error": ("new Error('down')", "returned Error: down"),
    "status": ("new Response('down', { status: 500 })", "returned HTTP 500: down"),
    "unawaited": ("({ a: Promise.resolve(1) })", "it holds a promise"),
    "unread": ("({ a: new Blob(['hi']).stream() })", "it holds a stream"),
    "hidden": ("new (class Reply { #text = 'hi' })", "returned a Reply with no fields"),
    "nan": ("NaN", "returned NaN"),
    "text": ("`About ${vars}`", "Write its parameter as { q } (app.mjs:"),
}


def test_what_it_returns_is_read_or_refused(project, server):
    ways = "".join(f"{name}: (vars) => {code},\n" for name, (code, _) in (RESULTS | NO_ANSWERS).items())
    application(project, server, f"const ways = {{{ways}}}; export const answer = (v) => ways[v.q](v)")
    cases = [{"id": name, "vars": {"q": name}} for name in RESULTS | NO_ANSWERS]
    suite(project, "app.mjs:answer", cases=cases, checks=["no_secrets"])
    result = project.run()
    for name, (_, text) in RESULTS.items():
        assert result.cases[name]["samples"][0]["output"] == text
    for name, (_, message) in NO_ANSWERS.items():
        assert result.statuses[name] == "error" and message in str(result.cases[name])


def test_a_listed_error_is_a_failure_and_printing_does_no_harm(project, server):
    code = """
        class Refused extends RangeError {}
        export function answer({ q }) {
          console.log('{"id": 1, "value": "good"}'); process.stdout.write("no end of line");
          if (q.endsWith("0")) return "good";
          throw q.endsWith("1") ? new Refused("no") : new TypeError("bug");
        }
    """
    application(project, server, code, cases=3, fails_on="RangeError")
    result = project.run()
    assert result.statuses == {"c0": "pass", "c1": "fail", "c2": "error"}
    assert "app.mjs:answer threw Refused: no (app.mjs:6)" in said(result) and "no end of line" in result.text


def test_a_flood_of_output_is_shown_to_its_end_and_without_the_key(project, server):
    project.write(".env", "OPENAI_API_KEY=sk-proj-Zq8xT4mN7vB2kL9pR5wY3cF6hJ1d")
    code = """
        export function answer() {
          console.log(`${process.env.OPENAI_API_KEY} `.repeat(50_000) + "last words");
          return "good";
        }
    """
    application(project, server, code, cases=1)
    text = project.run().text
    assert "last words" in text and "Zq8x" not in text and "hJ1d" not in text


def test_a_crash_costs_the_other_cases_nothing(project, server):
    server.script = "good"
    code = """
        export async function answer({ q }) {
          const text = await ask(q);
          await new Promise((end) => setTimeout(end, q.endsWith("1") ? 200 : 600));
          return q.endsWith("1") ? process.kill(process.pid, "SIGKILL") : text;
        }
    """
    application(project, server, code, cases=3)
    result = project.run()
    assert result.statuses == {"c0": "pass", "c1": "error", "c2": "pass"}
    assert len(server.requests) == 3 and len(samples_of(result)[0]["model_calls"]) == 1


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().split()[2] != "Z"
    except OSError:
        return False


@pytest.mark.skipif(not Path("/proc/self").exists(), reason="reads /proc")
@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_is_left_even_in_a_loop(project, server, ending):
    code = """
        import { spawn } from "node:child_process";
        export function answer() {
          console.log(process.pid + " " + spawn("sleep", ["100"]).pid);
          for (;;);
        }
    """
    application(project, server, code, cases=1)
    with project.start("run") as process:
        pids = process.stderr.readline().split()
        assert len(pids) == 2 and all(map(is_running, pids))
        os.kill(process.pid, ending)
        process.communicate()
    for _ in range(300):
        if any(map(is_running, pids)):
            time.sleep(0.1)
    assert not any(map(is_running, pids))


def test_it_plays_steps(project, server):
    steps = [{"user": "a"}, {"user": "b"}]
    project.write("app.mjs", "export default ({ messages }) => `${messages.length} turns`")
    suite(project, "app.mjs", cases=[{"id": "talk", "steps": steps}], checks=[{"equals": "3 turns"}])
    assert (result := project.run()).code == 0, result.text
    project.write("app.mjs", "export default ({ input }) => 'messages'")
    assert "would not see the conversation" in said(project.run())


def test_python_names_it_by_its_reference_and_sees_an_edit(project):
    def verdict(mark):
        project.write("app.mjs", f"export const answer = ({{ q }}) => q + '{mark}'")
        keys = {"cases": [Case(vars={"q": "hi"})], "checks": [checks.Equals("hi!")], "folder": project.path}
        return Suite(target="app.mjs:answer", **keys).run().verdict

    assert (verdict("!"), verdict("?")) == ("pass", "fail")


def test_a_base_suite_names_its_own_files(project):
    project.write("base/app.mjs", "export default () => 'hi'; export const ok = () => true")
    named = [{"javascript": "app.mjs:ok"}, {"javascript": {"function": "app.mjs:ok", "name": "again"}}]
    project.write("base/base.yaml", {"javascript": "app.mjs", "checks": named})
    project.suite(extends="base/base.yaml", cases=CASES)
    assert (result := project.run()).code == 0, result.text


@needs_packages
@pytest.mark.parametrize(
    ("kind", "parameters", "reference"),
    [
        ("module", "{ q, tone = '' }: Input", "src/bot.ts:reply"),
        ("module", "q: string, more?: Map<string, string>", "stillgood_target.mjs:answer"),
        ("commonjs", "q: string, tone = ''", "stillgood_target.mjs:answer"),
    ],
)
def test_init_finds_the_function_that_leads_to_a_model(project, kind, parameters, reference):
    install_packages(project)
    project.write("package.json", {"type": kind})
    code = f"""
        import type {{ OpenAI }} from "openai";
        const client = {{ responses: {{ create: (q: string) => q + "!" }} }};
        export const tidy = (text: string) => text.trim();
        async function ask(q: string) {{ return client.responses.create(q); }}
        export async function reply({parameters}) {{ return tidy(await ask(q)); }}
    """
    project.write("src/bot.ts", code)
    assert project.cli("init").code == 0
    written = project.read("stillgood.yaml")
    assert written.startswith(f"javascript: {reference}\n") and "vars: {q: ...}" in written
    suite(project, reference)
    assert (result := project.run()).code == 0, result.text


def test_a_second_run_in_one_process_sees_an_imported_edit_and_a_new_variable(project, monkeypatch):
    project.write("app.mjs", "import mark from './mark.mjs'; export default () => mark + process.env.MARK")

    def verdict(mark, variable):
        project.write("mark.mjs", f"export default '{mark}'")
        monkeypatch.setenv("MARK", variable)
        keys = {"cases": [Case(vars={"q": "hi"})], "checks": [checks.Equals("ab")], "folder": project.path}
        return Suite(target="app.mjs", **keys).run().verdict

    assert (verdict("a", "b"), verdict("x", "b"), verdict("a", "b"), verdict("a", "x")) == (
        "pass",
        "fail",
    ) * 2
