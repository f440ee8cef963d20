"""The baseline in a diff, in a merge, and between two writers."""

import json
import subprocess
from contextlib import suppress
from threading import Barrier

from support.suites import cases, numbered

FILE = "stillgood.baseline.json"


def accept_on_a_branch(project, bot, branch, *broken):
    project.git("checkout", "-b", branch, "main")
    bot.suite(numbered(26), *broken)
    project.cli("accept")
    project.commit()


def test_two_accepted_edits_conflict_little_and_accept_mends_the_file(project, bot):
    bot.suite(numbered(26))
    project.cli("accept")
    project.commit()
    accept_on_a_branch(project, bot, "one", "c3")
    added, removed, _ = project.git("diff", "--numstat", "main", "--", FILE).split()
    assert max(int(added), int(removed)) <= 6
    accept_on_a_branch(project, bot, "two", "c20")
    with suppress(subprocess.CalledProcessError):
        project.git("merge", "one")
    assert 0 < project.read(FILE).count("<<<<<<<") <= 2
    bot.suite(numbered(26), "c3", "c20")
    refused = project.run()
    assert refused.code == 2 and "`stillgood accept` mends it" in refused.text
    assert project.cli("accept").code == 0
    result = project.run()
    assert (result.code, list(result.statuses.values()).count("known_failing")) == (0, 2)


def test_two_accepts_at_once_lose_nothing(project, server, bot):
    bot.suite(cases("a", "b"))
    both_have_read, waiting = Barrier(2), {"a", "b"}

    def script(request):
        if (name := request.prompt[-1]) in waiting:
            waiting.remove(name)
            both_have_read.wait(60)
        return "fine"

    server.script = script
    for process in [project.start("accept", "-k", name, "--concurrency", 1) for name in "ab"]:
        process.communicate()
        assert process.returncode == 0
    assert list(json.loads(project.read(FILE))["cases"]) == ["a", "b"]


def test_a_mended_file_excuses_no_failure_of_the_prompt_that_lost(project, bot):
    bot.suite(numbered(6))
    project.cli("accept")
    project.commit()
    accept_on_a_branch(project, bot, "one", "c1")
    accept_on_a_branch(project, bot, "two", "c4")
    with suppress(subprocess.CalledProcessError):
        project.git("merge", "one")
    bot.suite(numbered(6), "c4")
    assert project.cli("accept").code == 0
    bot.suite(numbered(6), "c4", "c1")
    assert project.run().statuses["c1"] == "regressed"
