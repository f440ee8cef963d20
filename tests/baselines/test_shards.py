import json
import random

from support.suites import cases, numbered


def shards(project, count, *arguments, prefix="s"):
    files = [f"{prefix}{number}.json" for number in range(1, count + 1)]
    codes = [
        project.cli("run", "--shard", f"{n}/{count}", "--report", file, *arguments).code
        for n, file in enumerate(files, 1)
    ]
    return files, codes


def merge(project, *arguments):
    result = project.cli("merge", *arguments, "--report", "whole.json")
    if result.code != 2:
        result.report = json.loads(project.read("whole.json"))
    return result


def ids(project, file):
    return {case["id"] for case in json.loads(project.read(file))["suites"][0]["cases"]}


def test_the_split_is_whole_and_stable(project, bot):
    bot.suite(numbered(30))
    files, _ = shards(project, 3)
    before = [ids(project, file) for file in files]
    assert sorted(name for part in before for name in part) == sorted(f"c{n}" for n in range(30))
    bot.suite(cases("new") + numbered(30)[::-1])
    shards(project, 3)
    assert [ids(project, file) - {"new"} for file in files] == before


def test_the_rate_is_for_merge_to_decide_even_without_the_suite(project, bot):
    for bar, code in (("90%", 0), ("95%", 1)):
        bot.suite(numbered(30), "c1", "c2", "c3", gate={"pass_rate": bar, "samples": 1})
        files, codes = shards(project, 3)
        (project.path / "stillgood.yaml").unlink()
        result = merge(project, *files[::-1])
        assert (codes, result.code, result.report["calls"]["made"] + result.report["calls"]["cached"]) == (
            [0] * 3,
            code,
            30,
        )
        assert list(result.cases) == [f"c{n}" for n in range(30)]


def test_a_shard_confirms_its_own_regressions(project, bot):
    bot.suite(numbered(30))
    project.cli("accept")
    bot.suite(numbered(30), "c7")
    files, codes = shards(project, 3)
    result = merge(project, *files)
    assert (sorted(codes), result.code) == ([0, 0, 1], 1)
    assert result.statuses == project.run().statuses
    assert "10/10 → 0/" in result.text


def test_merge_draws_further_rounds_or_is_undecided(project, server, bot):
    server.script = lambda request: (
        "bad" if random.Random(request.prompt + str(request.body["seed"])).random() < 0.2 else "fine"
    )
    bot.suite(numbered(40), model={"seed": 0}, gate={"pass_rate": "80%"})
    files, _ = shards(project, 2)
    assert merge(project, *files, "--offline").code == 3
    suite = (project.path / "stillgood.yaml").rename(project.path / "away")
    assert merge(project, *files).code == 3
    suite.rename(project.path / "stillgood.yaml")
    merged, whole = merge(project, *files), project.run()
    assert len(server.requests) > 40
    assert (merged.code, merged.report["suites"][0]["pass_rate"]) == (
        whole.code,
        whole.report["suites"][0]["pass_rate"],
    )


def test_shards_can_compare_with_a_ref(project, bot):
    bot.suite(numbered(20), "c1")
    project.commit()
    bot.suite(numbered(20), "c1", "c2")
    result = merge(project, *shards(project, 2, "--against", "main")[0])
    assert (result.code, result.statuses["c1"], result.statuses["c2"]) == (1, "known_failing", "regressed")


def test_missing_repeated_and_mismatched_shards_are_refused(project, bot):
    bot.suite(numbered(20))
    (one, two), _ = shards(project, 2)
    project.cli("run", "--report", "plain.json")
    bot.suite(numbered(20), "nothing")
    (_, other), _ = shards(project, 2, prefix="other")
    refusals = {
        "missing: 2": [one],
        "repeated": [one, two, one],
        "mismatched": [one, other],
        "not a shard's report": [one, "plain.json"],
        "no JSON report": ["stillgood.yaml"],
    }
    for message, files in refusals.items():
        result = merge(project, *files)
        assert (result.code, message in result.text) == (2, True), result.text


def test_an_empty_shard_is_not_green_but_can_be_merged(project, bot):
    bot.suite(cases("a"))
    files, codes = shards(project, 2)
    assert (sorted(codes), merge(project, *files).code) == ([0, 2], 0)
