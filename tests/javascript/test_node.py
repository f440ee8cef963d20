"""The Node process, as the code that reads suites uses it."""

import asyncio

import pytest
from support.node import needs_node

from stillgood.calls.node.function import UNDEFINED, Failure, Function, Thrown
from stillgood.calls.node.runner import Node
from stillgood.calls.node.signature import Signature, signature_of
from stillgood.core.errors import SuiteError

pytestmark = needs_node


@pytest.fixture
def node(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield (node := Node(tmp_path))
    node.close()


def together(node, function, inputs, timeout=30):
    async def calls():
        work = (node.call(function, each, timeout=timeout) for each in inputs)
        return await asyncio.gather(*work, return_exceptions=True)

    return asyncio.run(calls())


def test_inline_code_gets_data_and_returns_data(node, tmp_path):
    def run(body, value=None):
        return node.call_now(Function(tmp_path / "suite.yaml", body=body, parameters=["x"], line=7), value)

    (tmp_path / "near.js").write_text("module.exports = 5")
    assert run("return x", {"a": ["é\u2028\n😀" * 50_000]}) == {"a": ["é\u2028\n😀" * 50_000]}
    assert run("return require('./near') + (await import('./near.js')).default // done") == 10
    assert run("return [new Map([['a', 1n]]), new Set([2]), '\\ud83d', NaN]") == [
        {"a": 1},
        [2],
        "\ufffd",
        None,
    ]
    assert run(r"return {'\ud83d': '\\ud83d'}") == {"\ufffd": r"\ud83d"}
    with pytest.raises(SuiteError, match="nested more than 100 deep"):
        run("for (let n = 0; n < 2000; n++) x = [x]; return x")
    assert run("x") is UNDEFINED
    assert run("return null") is None
    with pytest.raises(SuiteError, match=r"suite.yaml:8: the JavaScript threw TypeError"):
        run("\nreturn x.y")
    with pytest.raises(SuiteError, match=r"suite.yaml:7: the JavaScript threw SyntaxError"):
        run("return x y")
    with pytest.raises(SuiteError, match="returned what is not data: Converting circular"):
        run("x.x = x; return x", {})


def test_an_adapter_makes_one_instance_of_a_class(node, tmp_path):
    (tmp_path / "count.cjs").write_text("exports.Count = class { constructor(n) { this.n = n } }")
    (tmp_path / "adapter.mjs").write_text(
        "export default (C, n) => { const c = new C(n); return () => ++c.n }"
    )
    function = Function(tmp_path / "count.cjs", "Count", adapter=tmp_path / "adapter.mjs", setup=10)
    assert together(node, function, range(3)) == [11, 12, 13]


@pytest.mark.parametrize(
    ("code", "kind", "message"),
    [
        ("throw new RangeError('no')", Thrown, "threw RangeError: no (app.mjs:4)"),
        ("throw {code: 7}", Thrown, "threw { code: 7 } (app.mjs:2)"),
        ("Promise.reject(new Error('no'))", Thrown, "left a promise rejected with Error: no (app.mjs:4)"),
        ("setTimeout(() => null.x); await wait(900)", Thrown, "(reading 'x') (app.mjs:4)"),
        ("try { process.exit(0) } catch {}", Failure, "called process.exit(0) (app.mjs:4)"),
        ("process.kill(process.pid, 'SIGKILL')", Failure, "Node was killed by signal 9"),
        ("await new Promise(() => {})", Failure, "gave no result within 2 s (--timeout) (app.mjs:2)"),
        ("for (;;);", Failure, "blocked Node for more than 2 s (--timeout) (app.mjs:4)"),
    ],
)
def test_one_calls_trouble_is_its_own(node, tmp_path, code, kind, message):
    (tmp_path / "app.mjs").write_text(
        "import { setTimeout as wait } from 'node:timers/promises';\n"
        "export default async (n) => {\n"
        "  await wait(n === 1 ? 20 : 300);\n"
        f"  if (n === 1) {{ {code} }}\n"
        "  return n;\n"
        "}"
    )
    first, trouble, last = together(node, Function(tmp_path / "app.mjs"), range(3), timeout=2)
    assert (first, type(trouble), last) == (0, kind, 2)
    assert str(trouble).endswith(message)
    assert together(node, Function(tmp_path / "app.mjs"), [5]) == [5]


def test_waiting_behind_calls_that_block_is_no_timeout(node, tmp_path):
    body = "const nap = () => new Promise((end) => setTimeout(end, 5)); await nap();"
    body += "Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 300); await nap(); return n"
    function = Function(tmp_path / "suite.yaml", body=body, parameters=["n"])
    assert together(node, function, range(6), timeout=1.2) == list(range(6))


@pytest.mark.parametrize(
    ("source", "signature"),
    [
        ("async function f({ a, b: c, d = 'x, y', e = [] }   ) {}", Signature({*"abde"}, ("a", "b"))),
        ("({a,b=1e3})=>a", Signature({*"ab"}, ("a",))),
        ("async f({\n  a, // the first, or b\n  /* c */ d,\n}) {}", Signature({*"ad"}, ("a", "d"))),
        ("({ a, ...rest }) => a", Signature()),
        ("({ a: { b } }) => b", Signature()),
        ("async output => f({ a })", Signature(first="output")),
        ("function* f(output, { a }) {}", Signature(first="output")),
        ("() => f({ a })", Signature()),
    ],
)
def test_a_signature_is_read_or_left_unknown(source, signature):
    assert signature_of(source) == signature
