"""Whom the server of `review --web` answers, and how the command starts and ends."""

import json
import signal

from support.review import judged_suite


def test_only_its_own_page_with_the_secret_is_answered(project, server, review):
    judged_suite(project, server, {"one": "Gladly."})
    web = review().load()
    assert web.address.startswith("http://127.0.0.1:")
    opinion = {"label": "pass", "random": True}
    request = {"suite": project.path.name, "order": "random", "id": web.upcoming()[0]["id"]}
    body, label = json.dumps(request | {"opinion": opinion, "replacing": None}), f"/label?{web.query}"
    for method, path, headers in [
        ("GET", "/", {}),
        ("GET", f"/?{web.query[:-1]}", {}),
        ("GET", f"/?{web.query}", {"Host": f"example.com:{web.port}", "Origin": None}),
        ("POST", "/label", {}),
        ("POST", label, {"Origin": None}),
        ("POST", label, {"Origin": "null"}),
        ("POST", label, {"Origin": "http://127.0.0.1:1"}),
        ("POST", label, {"Host": "example.com", "Origin": "http://example.com"}),
    ]:
        status, _, text = web.send(method, path, body if method == "POST" else None, **headers)
        assert status == 403 and "Gladly" not in text and web.query not in text
    assert web.send("GET", label)[0] == web.send("GET", f"/cases.yaml?{web.query}")[0] == 404
    assert web.send("POST", label, "[" * 5000)[0] == web.send("POST", label, b"\xff")[0] == 400
    assert web.send("POST", label, **{"Content-Length": "2000000"})[0] == 413
    assert not list(project.path.glob("*.jsonl"))
    assert web.send("POST", label, body)[0] == 200

    status, headers, page = web.send("GET", f"/?{web.query}", Host=f"localhost:{web.port}", Origin=None)
    assert status == 200 and "default-src 'none'" in page
    assert (headers["Content-Security-Policy"], headers["Cache-Control"]) == (
        "frame-ancestors 'none'",
        "no-store",
    )


def test_it_starts_only_with_a_run_and_a_free_port_and_ends_on_ctrl_c(project, server, review):
    project.suite(output="{{ a }}", cases=[{"vars": {"a": "x"}}], checks=[{"contains": "x"}])
    assert "no run to review" in project.cli("review", "--web", "--no-open").text
    project.run()
    assert "are for --web" in project.cli("review", "--port", "8000").text
    taken = project.cli("review", "--web", "--no-open", "--port", server.server_port)
    assert taken.code == 2 and "Give another --port" in taken.text
    web = review().load()
    web.process.send_signal(signal.SIGINT)
    assert (web.process.communicate()[1], web.process.returncode) == ("", 0)
    again = review("--port", web.port)
    assert again.port == web.port and again.query != web.query
