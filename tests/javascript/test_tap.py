"""The model calls of a JavaScript application, and the commands that build on them."""

import threading

import pytest
from support.applications import clerk, edit
from support.formats import in_any_format
from support.node import application, needs_node, said
from support.server import DROP, Reply, chat
from support.tapped import numbered, samples_of, spent

pytestmark = needs_node


def test_each_call_is_its_own_samples_and_is_replayed(project, server):
    server.script = numbered()
    code = """
        const nap = () => new Promise((end) => setTimeout(end, 20 * Math.random()));
        export const answer = ({ q }) => nap().then(() => ask(q)).then(nap).then(() => ask(q + " again"));
    """
    application(project, server, code, cases=20)
    first, again = project.run(), project.run("--offline")
    assert (first.code, spent(first), again.code, spent(again)) == (0, (40, 0), 0, (0, 40)), first.text
    assert first.report["usd"] > 0
    assert {request.headers["authorization"] for request in server.requests} == {
        "Bearer key-of-the-application"
    }
    for n, sample in enumerate(samples_of(first)):
        asked = [call["messages"][-1]["content"] for call in sample["model_calls"]]
        assert asked == [f"question {n}", f"question {n} again"]


@pytest.mark.parametrize("path", ["search", "messages"])
def test_other_requests_go_straight_to_their_server(project, server, path):
    moved = Reply(b"", 307, {"location": "/there"})
    server.script = lambda request: Reply(b"good " + request.raw) if request.path == "/there" else moved
    code = """
        export async function answer({ q }) {
          const reply = await fetch(new Request(`${URL}/PATH`, { method: "POST", body: q }));
          return reply.redirected && (await reply.text()) === `good ${q}` ? "good" : "bad";
        }
    """
    application(project, server, code.replace("PATH", path))
    assert (project.run().code, project.run().code, len(server.requests)) == (0, 0, 8)


@pytest.mark.parametrize(
    "leave", ["await reader.cancel()", "stop.abort(); await reader.read().catch(() => {})"]
)
def test_a_stream_arrives_as_it_is_sent_and_may_be_left(project, server, leave):
    heard = threading.Event()

    def chunks(request):
        first, *rest = in_any_format(request).body
        yield first
        assert heard.wait(60)
        yield from rest

    def script(request):
        if request.method == "GET":
            return Reply(heard.set() or {})
        return Reply(chunks(request), headers={"content-type": "text/event-stream"})

    server.script = script
    code = f"""
        export async function answer() {{
          const [stop, body] = [new AbortController(), '{{"model": "m", "messages": [], "stream": true}}'];
          const how = {{ method: "POST", body, signal: stop.signal }};
          const reply = await fetch(`${{URL}}/chat/completions`, how);
          const reader = reply.body.getReader();
          await reader.read();
          {leave};
          await fetch(`${{URL}}/heard`);
          return "good";
        }}
    """
    application(project, server, code, cases=1)
    result = project.run("--timeout", "30")
    assert (result.code, spent(result)) == (0, (1, 0)), result.text


def test_a_swap_a_budget_and_a_hidden_failure(project, server):
    server.script = "good"
    application(project, server, cases=3, budget={"calls": 2})
    assert project.run("--model", "openai:other").code == 3
    assert [request.body["model"] for request in server.requests] == ["other"] * 2
    server.script = Reply({}, 500)
    assert "The application hid that" in said(project.run())


def test_calls_made_on_import_are_no_samples(project, server):
    server.script = "good"
    application(project, server, "await ask('index'); export const answer = ({ q }) => ask(q)")
    assert "as it is imported" in said(project.run("--offline")) and not server.requests
    first, again = project.run(), project.run()
    assert (spent(first), spent(again)) == ((3, 0), (0, 3))
    assert [len(sample["model_calls"]) for sample in samples_of(again)] == [1, 1]


def test_a_shared_queues_calls_are_counted_and_given_to_no_sample(project, server):
    server.script = "good"
    code = """
        const jobs = [];
        setInterval(() => jobs.shift()?.(), 5);
        export const answer = ({ q }) => new Promise((end) => jobs.push(() => end(ask(q))));
    """
    application(project, server, code, cases=3)
    result = project.run()
    assert (result.code, len(server.requests)) == (0, 3) and "AsyncResource.bind" in said(result)
    assert not any(sample.get("model_calls") for sample in samples_of(result))
    assert all(sample["model_calls"] for sample in samples_of(project.run("--concurrency", "1")))


def test_cached_answers_last_until_a_source_changes(project, server):
    code = """
        import { appendFileSync, readFileSync } from "node:fs";
        import { mark } from "shared";
        export const answer = () => (appendFileSync("runs", "."), readFileSync("prompt.md") + mark);
    """
    application(project, server, code, cases=1, cache=True)
    project.write("prompt.md", "go")
    project.write("packages/shared/index.js", "exports.mark = 'od'")
    (project.path / "node_modules").mkdir()
    (project.path / "node_modules/shared").symlink_to("../packages/shared")
    assert (project.run().code, project.run().code, project.read("runs")) == (0, 0, ".")
    project.write("prompt.md", "g")
    assert project.run().code == 1
    project.write("packages/shared/index.js", "exports.mark = 'ood'")
    assert project.run().code == 0


@pytest.fixture
def shop(project, server):
    server.script = clerk
    code = """
        import same from "installed";
        const PROMPT = `You are a clerk.
        Mention the refund policy.
        Never guess.`;
        export const answer = ({ q }) => ask(same(q), PROMPT);
    """
    cases = [{"id": word, "vars": {"q": f"About a {word}?"}} for word in ("refund", "parcel")]
    application(project, server, code)
    project.write("checks.mjs", "export default ({ output }) => output === 'good'")
    project.suite(javascript="app.mjs:answer", cases=cases, checks=[{"javascript": "checks.mjs"}])
    project.write("node_modules/installed/index.js", "module.exports = (text) => text")
    project.write(".gitignore", "node_modules\n")
    project.commit()


def test_the_earlier_code_runs_on_todays_packages_and_blame_finds_the_line(project, shop):
    edit(project, "app.mjs", ("a clerk", "a kind clerk"), ("the refund policy", "the weather"))
    assert project.run("--against", "main").statuses == {"refund": "regressed", "parcel": "pass"}
    blamed = project.cli("blame", "--against", "main").text
    assert "app.mjs:4" in blamed and "app.mjs:3" not in blamed, blamed


def test_coverage_and_compare_vary_its_requests(project, server, shop):
    covered = project.cli("coverage")
    assert "app.mjs:5" in covered.text, covered.text
    assert project.cli("compare", "--model", "openai:other").code == 0
    assert {request.body["model"] for request in server.requests} == {"gpt-4o", "other"}


OVER_HTTP = """
    import { request } from "node:http";
    import { text } from "node:stream/consumers";
    const post = (address, body, more) => new Promise((resolve, reject) => {
      const sending = request(address, { method: "POST", ...more }, (reply) => resolve(text(reply)));
      sending.on("error", reject).setHeader("authorization", "Bearer own").write(body);
      sending.end();
    });
"""


def test_calls_through_nodes_http_are_seen_too(project, server):
    server.script = "good"
    code = """
    const asked = (content) => JSON.stringify({ model: "m", messages: [{ role: "user", content }] });
    export const answer = ({ q }) => post(`${URL}/v1/chat/completions`, asked(q));
    """
    application(project, server, OVER_HTTP + code)
    assert (project.run("--offline").code, server.requests) == (3, [])
    first, again = project.run(), project.run("--offline")
    assert (first.code, spent(first), again.code, spent(again)) == (0, (2, 0), 0, (0, 2)), first.text
    assert [request.headers["authorization"] for request in server.requests] == ["Bearer own"] * 2
    asked = [sample["model_calls"][0]["messages"][0]["content"] for sample in samples_of(again)]
    assert asked == ["question 0", "question 1"]


def test_a_call_that_the_application_gives_up_is_no_sign_of_a_queue(project, server):
    given_up = threading.Event()
    server.script = lambda request: given_up.wait(60) and "good"
    code = """
    import { request } from "node:http";
    export const answer = ({ q }) => new Promise((end) => {
      const sending = request(`${URL}/v1/chat/completions`, { method: "POST", timeout: 500 });
      sending.on("error", () => {}).on("timeout", () => (sending.destroy(), end("good")));
      sending.end(JSON.stringify({ model: q, messages: [] }));
    });
    """
    application(project, server, code)
    result = project.run()
    given_up.set()
    assert "one at a time" not in said(result) and set(result.statuses.values()) == {"error"}, result.text


def test_other_requests_through_http_keep_their_agent_and_their_errors(project, server):
    server.script = lambda request: DROP if request.raw.endswith(b"1") else Reply(b"good")
    code = """
    import { Agent } from "node:http";
    import { connect } from "node:net";
    const [agent, headers] = [new Agent(), { "content-length": 10 }];
    agent.createConnection = (options) => (console.log("own agent"), connect(options));
    export const answer = ({ q }) =>
      post(`${URL}/messages`, q, { agent, headers }).catch((error) => error.code);
    """
    application(project, server, OVER_HTTP + code)
    result = project.run()
    assert [sample["output"] for sample in samples_of(result)] == ["good", "ECONNRESET"]
    assert result.text.count("own agent") == 2


@pytest.mark.parametrize("first_lingers", [0, 500])
def test_cases_that_share_a_queue_of_callbacks_each_get_their_own_calls(project, server, first_lingers):
    server.script = lambda request: chat("good", "length" if request.prompt == "question 3 again" else "stop")
    code = """
        const jobs = [];
        const next = () => jobs[0]?.().then(() => (jobs.shift(), next()));
        const inLine = (job) => new Promise((end) => jobs.push(() => job().then(end)) === 1 && next());
        export async function answer({ q }) {
          const text = await inLine(() => ask(q)).then(() => inLine(() => ask(q + " again")));
          return new Promise((end) => setTimeout(end, q.endsWith("0") ? LINGER : 0, text));
        }
    """
    application(project, server, code.replace("LINGER", str(first_lingers)), cases=5)
    for result in (project.run(), project.run("--offline")):
        assert [*result.statuses.values()] == ["pass", "pass", "pass", "fail", "pass"], result.text
        for n, sample in enumerate(samples_of(result)):
            asked = [call["messages"][-1]["content"] for call in sample["model_calls"]]
            assert asked == [f"question {n}", f"question {n} again"]


@pytest.mark.parametrize("start", ["Promise.resolve()", "new Promise((end) => setTimeout(end, 20))"])
def test_a_call_that_the_import_does_not_await_is_answered_unless_offline(project, server, start):
    server.script = "good"
    application(
        project, server, f"const index = {start}.then(() => ask('index')); export const answer = () => index"
    )
    assert project.run("--offline").code in (2, 3) and not server.requests
    result = project.run()
    assert (result.code, len(server.requests)) == (0, 1), result.text
