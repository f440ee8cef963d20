"""Keeps one comment on the pull request up to date. Whatever happens here, the verdict stands."""

import json
import os
from itertools import count
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import Request, urlopen

PAGE = 100


def call(method: str, path: str, body: str | None = None) -> Any:
    request = Request(
        os.environ["GITHUB_API_URL"] + path,
        data=None if body is None else json.dumps({"body": body}).encode(),
        headers={"Accept": "application/vnd.github+json", "Content-Type": "application/json"},
        method=method,
    )
    request.add_unredirected_header("Authorization", f"Bearer {os.environ['TOKEN']}")
    with urlopen(request, timeout=30) as response:
        return json.load(response)


def own_login() -> str | None:
    """None for the token of a workflow or an app, which may not ask."""
    try:
        return str(call("GET", "/user")["login"])
    except HTTPError as error:
        if error.code != 403:
            raise
        return None


def find_comment(thread: str, marker: str) -> int | None:
    """Anyone can type the marker, so the author counts too."""
    login = own_login()
    for page in count(1):
        comments = call("GET", f"{thread}?per_page={PAGE}&page={page}")
        for comment in comments:
            author = comment["user"] or {}
            ours = author.get("login") == login if login else author.get("type") == "Bot"
            if ours and comment["body"].startswith(marker):
                return int(comment["id"])
        if len(comments) < PAGE:
            break
    return None


def footer(commit: str) -> str:
    log = "{GITHUB_SERVER_URL}/{GITHUB_REPOSITORY}/actions/runs/{GITHUB_RUN_ID}".format_map(os.environ)
    report = [f"[Full report]({url})"] if (url := os.environ["ARTIFACT_URL"]) else []
    return " · ".join([*report, f"[Log]({log})", f"stillgood on {commit}"])


def main() -> None:
    pull = json.loads(Path(os.environ["GITHUB_EVENT_PATH"]).read_bytes()).get("pull_request")
    if not pull:
        return
    marker = f"<!-- stillgood: {quote(os.environ['NAME'])} -->"
    report = Path(os.environ["REPORTS"], "report.md").read_text(encoding="utf-8")
    body = f"{marker}\n{report}\n---\n{footer(pull['head']['sha'])}"
    issues = f"/repos/{os.environ['GITHUB_REPOSITORY']}/issues"
    thread = f"{issues}/{pull['number']}/comments"
    try:
        if (found := find_comment(thread, marker)) is None:
            call("POST", thread, body)
        else:
            call("PATCH", f"{issues}/comments/{found}", body)
    except OSError as error:
        if isinstance(error, HTTPError) and error.code == 403:
            print(
                "::notice::No comment: GitHub refused the token. A fork's is read-only; elsewhere, "
                "give the job `pull-requests: write`. The report is in this run's summary."
            )
        else:
            print(f"::warning::The comment could not be posted: {error}")


if __name__ == "__main__":
    main()
