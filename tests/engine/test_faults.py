"""A bad day at the model service."""

import random
import threading
import time
from collections import Counter

import pytest
from support.server import DROP, Reply, chat
from support.suites import calls, cases, chat_suite, numbered

PRICE = {"price": {"input": 2, "output": 8}}


class Crowd:
    """Answers after a pause, refuses more than `most` at once, and remembers the most that it served."""

    def __init__(self, most=1000, pause=0.02):
        self.most, self.pause, self.active, self.peak, self.refused = most, pause, 0, 0, 0
        self.lock = threading.Lock()

    def __call__(self, request):
        with self.lock:
            if self.active >= self.most:
                self.refused += 1
                return Reply({"error": "slow down"}, 429, {"retry-after-ms": "30"})
            self.active += 1
            self.peak = max(self.peak, self.active)
        time.sleep(self.pause)
        with self.lock:
            self.active -= 1
        return chat("fine", usage=(1000, 500))


def test_a_storm_of_faults_loses_nothing_and_counts_nothing_twice(project, server):
    answered, tries = Counter(), Counter()
    faults = [Reply({"error": "busy"}, 429, {"retry-after-ms": "20"}), Reply({"error": "oops"}, 500), DROP]

    def script(request):
        tries[request.prompt] += 1
        chance = random.Random(f"{request.prompt} {tries[request.prompt]}")
        if chance.random() < 0.3:
            return chance.choice(faults)
        answered[request.prompt] += 1
        return "bad" if request.prompt.endswith("00") else "fine"

    server.script = script
    chat_suite(project, server, numbered(1000))
    result = project.run()
    assert Counter(result.statuses.values()) == {"pass": 991, "fail": 9}
    assert (result.code, calls(result), set(answered.values())) == (1, (1000, 0), {1})
    assert result.report["calls"]["output_tokens"] == 5000


def test_the_servers_wait_is_obeyed_and_explained_but_is_not_latency(project, server):
    times = []

    def script(request):
        times.append(time.monotonic())
        return Reply({"error": "rate limit"}, 429, {"retry-after": "2"}) if len(times) == 1 else "fine"

    server.script = script
    chat_suite(project, server, cases("a"), [{"seconds": {"max": 1.9}}])
    result = project.run()
    assert result.code == 0
    assert times[1] - times[0] >= 2
    assert "retrying: HTTP 429: rate limit" in result.text


@pytest.mark.parametrize(
    ("reply", "said"),
    [
        (Reply({"error": "no"}, 401), "MY_KEY"),
        (Reply({"error": {"code": "insufficient_quota"}}, 429), "quota"),
        (Reply({"error": "later"}, 429, {"retry-after": "3600"}), "3,600 s"),
    ],
)
def test_a_hopeless_service_stops_the_run_at_once(project, server, reply, said):
    server.script = reply
    chat_suite(project, server, numbered(300), model={"api_key_env": "MY_KEY"})
    result = project.run(env={"MY_KEY": "sk-test-123456789"})
    assert result.code == 3 and said in result.text
    assert len(server.requests) <= 16


def test_a_service_that_is_down_is_not_asked_about_every_case(project, server):
    server.script = Reply({"error": "down"}, 500)
    chat_suite(project, server, numbered(2000))
    assert project.run("--retries", "1").code == 3
    assert len(server.requests) < 1000


@pytest.mark.parametrize(("wait", "most"), [({"retry-after-ms": "1"}, 400), ({"retry-after": "110"}, 16)])
def test_a_service_that_only_refuses_is_soon_left(project, server, wait, most):
    server.script = Reply({"error": "slow down"}, 429, wait)
    chat_suite(project, server, numbered(300))
    result = project.run()
    assert (result.code, set(result.statuses.values())) == (3, {"error"})
    assert "HTTP 429: slow down" in result.text
    assert len(server.requests) <= most


@pytest.mark.parametrize(("refusals", "flags"), [(250, []), (500, ["--retries", "20"])])
def test_a_long_spell_of_refusals_loses_no_case(project, server, refusals, flags):
    refusal = Reply({"error": "slow down"}, 429, {"retry-after-ms": "1"})
    server.script = lambda _: refusal if len(server.requests) <= refusals else "fine"
    chat_suite(project, server, numbered(200))
    assert project.run(*flags).code == 0


def test_an_application_whose_service_only_refuses_is_soon_left(project, server):
    server.script = Reply({"error": "slow down"}, 429)
    project.write(
        "app.py",
        f"""
import httpx, stillgood.calls.lanes
stillgood.calls.lanes._PATIENCE_SECONDS = 0
client = httpx.Client()
def answer(input):
    body = {{"model": "m", "messages": [{{"role": "user", "content": input}}]}}
    return client.post("{server.url}/v1/chat/completions", json=body).text
""",
    )
    project.suite(python="app.py:answer", cases=numbered(300), checks=[{"contains": "a"}])
    result = project.run()
    assert result.code == 3 and "refuses every call" in result.text
    assert len(server.requests) < 50


IMPATIENT = """
import time, stillgood.calls.lanes
stillgood.calls.lanes._PATIENCE_SECONDS = 0.1
def check(output):
    return True
"""


@pytest.mark.parametrize("target", ["conversation", "model being readied"])
def test_a_wait_past_all_patience_is_not_sat_out(project, server, target):
    server.script = Reply({"error": "slow down"}, 429, {"retry-after": "1"})
    project.write("impatient.py", IMPATIENT)
    talks = {
        "http": {"url": server.url, "body": {"session": "{{ conversation_id }}", "text": "{{ input }}"}},
        "cases": [{"vars": {"input": "a"}, "steps": [{"user": "b"}]}],
    }
    asks = {
        "messages": [{"role": "user", "content": "{{ input }}"}],
        "model": {"id": "ollama:m", "base_url": server.url},
        "cases": cases("a"),
    }
    project.suite(**talks if target == "conversation" else asks, checks=[{"python": "impatient.py:check"}])
    result = project.run()
    assert (result.code, len(server.requests)) == (3, 1) and "HTTP 429" in result.text, result.text


def test_an_applications_own_waiting_counts_against_patience(project, server):
    server.script = Reply({"error": "slow down"}, 429)
    code = f"""
import httpx
def answer(input):
    time.sleep(0.2)
    return httpx.post("{server.url}/v1/chat/completions", json={{"model": "m", "messages": []}}).text
"""
    project.write("app.py", IMPATIENT + code)
    project.suite(python="app.py:answer", cases=numbered(5), checks=[{"contains": "a"}])
    result = project.run("--concurrency", "1")
    assert (result.code, len(server.requests)) == (3, 1) and "refuses every call" in result.text


def test_a_dripping_server_times_out_and_other_cases_finish(project, server):
    def drip():
        for _ in range(300):
            time.sleep(0.1)
            yield b" "

    server.script = lambda request: Reply(drip()) if request.prompt == "slow" else "fine"
    chat_suite(project, server, cases("slow", "a"))
    result = project.run("--timeout", "1")
    assert (result.code, result.statuses) == (3, {"slow": "error", "a": "pass"})
    assert "--timeout" in result.text


def test_concurrency_is_bounded_as_asked(project, server):
    server.script = crowd = Crowd()
    chat_suite(project, server, numbered(40))
    assert project.run("--concurrency", "3").code == 0
    assert 1 < crowd.peak <= 3


def test_concurrency_rises_while_the_endpoint_is_healthy(project, server):
    server.script = crowd = Crowd(pause=0.3)
    chat_suite(project, server, numbered(150))
    assert project.run().code == 0
    assert crowd.peak > 16


def test_concurrency_falls_to_what_the_endpoint_takes(project, server):
    server.script = crowd = Crowd(most=4)
    chat_suite(project, server, numbered(200))
    assert project.run().code == 0
    assert crowd.refused < 100


def test_a_dollar_budget_holds_under_concurrency(project, server):
    server.script = Crowd()
    chat_suite(project, server, numbered(200), model=PRICE, budget={"usd": 0.1})
    result = project.run("--concurrency", "64")
    assert result.code == 3 and "budget of $0.10 ran out" in result.text
    assert 0.1 - 0.006 <= result.report["usd"] == pytest.approx(0.006 * len(server.requests))
    assert result.report["usd"] <= 0.1 + 0.006


def test_a_dollar_budget_stops_a_service_that_reports_no_usage(project, server):
    reply = chat("fine")
    del reply.body["usage"]
    server.script = reply
    chat_suite(project, server, numbered(50), model=PRICE, budget={"usd": 1})
    result = project.run()
    assert (result.code, len(server.requests)) == (3, 1)
    assert "reports no token use" in result.text


def test_cached_answers_cost_no_budget(project, server):
    chat_suite(project, server, numbered(10), budget={"calls": 6})
    first, second = project.run(), project.run()
    assert (first.code, calls(first), second.code, calls(second)) == (3, (6, 0), 0, (4, 6))


def test_a_time_budget_ends_the_run(project, server):
    server.script = Crowd(pause=20)
    chat_suite(project, server, numbered(50), budget={"seconds": 0.3})
    result = project.run()
    assert result.code == 3 and "budget of 0.3 s ran out" in result.text
    assert len(server.requests) <= 16


def test_a_dry_run_shows_the_requests_and_sends_none(project, server):
    chat_suite(project, server, cases("one", "two", "three"), model=PRICE)
    result = project.cli("run", "--dry-run", "--samples", "2")
    assert (result.code, server.requests) == (0, [])
    assert "user │ three" in result.text and "6 calls, about $0.01" in result.text
    project.run()
    assert "6 calls (3 cached)" in project.cli("run", "--dry-run", "--samples", "2").text


def test_dot_env_gives_keys_and_the_environment_outranks_it(project, server):
    chat_suite(project, server, cases("a"), model={"api_key_env": "MY_KEY"})
    project.write(".env", "\ufeffMY_KEY=from-the-file\r\n")
    project.run()
    project.run("--fresh", env={"MY_KEY": "from-the-shell"})
    assert [r.headers["authorization"] for r in server.requests] == [
        "Bearer from-the-file",
        "Bearer from-the-shell",
    ]


def test_another_service_gets_neither_the_suites_address_nor_its_key(project, server):
    settings = {"api_key_env": "MY_KEY", "base_url": f"{server.url}/mine", "seed": 1, "max_tokens": 7}
    chat_suite(project, server, cases("a"), model=settings)
    environment = {
        "MY_KEY": "my-own-key",
        "ANTHROPIC_API_KEY": "their-own-key",
        "ANTHROPIC_BASE_URL": server.url,
    }
    result = project.run("--model", "anthropic:claude-haiku-5-5", "--retries", "0", env=environment)
    (request,) = server.requests
    assert (request.path, request.body["max_tokens"]) == ("/v1/messages", 7)
    assert "my-own-key" not in str(request.headers)
    assert "takes no seed" in result.text
