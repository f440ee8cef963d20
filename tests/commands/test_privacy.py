from support.server import ScriptedServer
from support.suites import cases, chat_suite

WATCHER = """
    import sys

    def watch(event, arguments):
        if event in ("socket.connect", "socket.getaddrinfo", "socket.gethostbyname", "socket.sendto"):
            with open("connections", "a") as log:
                print(event, arguments, file=log)

    sys.addaudithook(watch)
    open("connections", "a").close()
"""


def test_only_the_configured_server_is_contacted(project, server):
    """Python's own sockets are audited, and the HTTP client would take any other host to the proxy."""
    proxy = ScriptedServer()
    project.write("watcher/sitecustomize.py", WATCHER)
    chat_suite(project, server, cases("a"), ["no_pii"])
    environment = dict.fromkeys(["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"], proxy.url) | {"NO_PROXY": ""}
    environment |= {"PYTHONPATH": "watcher", "OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "a-test-key"}
    try:
        assert project.cli("run", "--report", "r.html", "--report", "r.md", env=environment).code == 0
        assert project.cli("accept", env=environment).code == 0
        priced = project.cli("run", "--dry-run", "--model", "openai:gpt-6-luna", env=environment)
        assert "about $" in priced.text
    finally:
        proxy.stop()
    assert (project.read("connections"), proxy.requests, len(server.requests)) == ("", [], 30)
