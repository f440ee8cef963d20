"""Large runs, throughput against a server that pushes back, and input past the limits."""

import sys

from harness import STILLGOOD, forget, header, measure, median, row, scratch, serving, write_suite

CAP_MEGABYTES, CAP_SECONDS = 2048, 20
RECORDED = "output: '{{ a }}'\ncases: [{vars: {a: %s}}]\nchecks: [%s]\n"
ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
LOOPS = "{% for i in range(99999) %}{% for j in range(99999) %}{{ a }}{% endfor %}{% endfor %}"
DOUBLING = (
    "{% set n = namespace(s=a) %}{% for i in range(60) %}{% set n.s = n.s ~ n.s %}{% endfor %}{{ n.s }}"
)
# What is tried, the suite, and the exit code that refuses it.
PAST_LIMITS = [
    ("A 1 GB case file", "output: '{{ a }}'\ncases: huge.csv\nchecks: [json]", 2),
    ("YAML nested 100,000 deep", "a: " + "[" * 100_000, 2),
    ("YAML aliases that double 60 times", ALIASES, 2),
    ("A JSON case nested 100,000 deep", "output: '{{ a }}'\ncases: deep.jsonl\nchecks: [json]", 2),
    ("A template with endless loops", (RECORDED % ("x", "json")).replace("{{ a }}", LOOPS), 2),
    ("A template that doubles text 60 times", (RECORDED % ("x", "json")).replace("{{ a }}", DOUBLING), 2),
    ("A template that repeats 1 MB", (RECORDED % ("x" * 2**20, "json")).replace("{{ a }}", LOOPS), 2),
    ("An answer nested 100,000 deep", RECORDED % (f"'{'[' * 100_000}'", "json"), 1),
    ("A pattern that backtracks", RECORDED % ("a" * 60 + "b", "matches: '^(a|aa)+$'"), 3),
    ("An expression that makes 10 GB", RECORDED % ("x", "expr: output * 10**10 == ''"), 3),
]


def cold(count, repeats=1, flags=("--concurrency", "64"), **settings):
    with serving(**settings) as server, scratch() as folder:
        write_suite(folder, server.url, count)
        measures = []
        for _ in range(repeats):
            forget(folder)
            measures.append(measure([STILLGOOD, "run", "--report", "report.json", *flags], folder))
            assert f"{count - count // 10:,} passed" in measures[-1].printed, measures[-1].printed[-2000:]
            assert server.count() == count
        return median(measures)


def capped(folder):
    caps = f"ulimit -d {CAP_MEGABYTES * 1024}; ulimit -t {CAP_SECONDS}; exec {STILLGOOD} run"
    return measure(["bash", "-c", caps], folder)


def refusals():
    header(f"Past a limit, capped at {CAP_MEGABYTES} MB and {CAP_SECONDS} s", "Refused in", "Exit code")
    with scratch() as folder:
        with (folder / "huge.csv").open("wb") as file:
            file.truncate(2**30)
        (folder / "deep.jsonl").write_text('{"a": ' + "[" * 100_000)
        found = []
        for title, suite, code in PAST_LIMITS:
            (folder / "stillgood.yaml").write_text(suite)
            found.append((title, capped(folder), code))
        with serving(padding=2**26) as server:
            write_suite(folder, server.url, 1)
            found.append(("A 64 MB answer", capped(folder), 3))
    wrong = [title for title, each, code in found if each.code != code or "Traceback" in each.printed]
    for title, each, _ in found:
        row(title, each, each.code)
    return wrong


if __name__ == "__main__":
    header("Work", "Time and memory", "")
    row("10,000 cases", small := cold(10_000, repeats=5), "")
    row("100,000 cases", large := cold(100_000, repeats=3), f"{large.seconds / small.seconds:.1f}x the time")
    row("5,000 answers of 100 KB", cold(5_000, padding=100_000), "")
    crowded = cold(2_000, flags=(), latency=0.2, most=40)
    row(
        "2,000 cases; 200 ms, 40 at once, default settings",
        crowded,
        f"{10 / crowded.seconds:.0%} of the possible throughput",
    )
    if wrong := refusals():
        sys.exit(f"Not refused cleanly: {', '.join(wrong)}")
