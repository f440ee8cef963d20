"""Runs the configs in promptfoo_configs/ through promptfoo and stillgood, and compares requests and verdicts.

Then it times both on 1,000 tests with a JavaScript assertion.
"""

import argparse
import json
import re
import shutil
import sys
from collections import Counter
from pathlib import Path

from contenders import work
from harness import BENCH, STILLGOOD, forget, header, measure, median, row, scratch, serving
from peers import QUIET
from promptfoo_server import Server

CONFIGS = BENCH / "promptfoo_configs"
FLAGS = ["--no-table", "--no-progress-bar", "--no-write", "--no-cache"]
KEYS = ("OPENAI", "ANTHROPIC", "GOOGLE", "OPENROUTER", "GROQ", "DEEPSEEK", "MISTRAL", "FIREWORKS", "LITELLM")
FIXED_PATHS = {
    "CEREBRAS": "/v1",
    "GITHUB_MODELS": "/inference",
    "PERPLEXITY": "",
    "TOGETHER": "/v1",
    "XAI": "/v1",
}
# promptfoo has no setting for several addresses.
REDIRECT = """const real = globalThis.fetch;
const services = /^https:..(api[.]|models[.]github|[a-z0-9-]*aiplatform)[^/]*/;
globalThis.fetch = (url, ...rest) => real(String(url).replace(services, process.env.SERVER), ...rest);"""


def comparable(requests):
    """Each request once. A judge's is left out unless the config wrote it, and so are embeddings."""
    kept = set()
    for request in requests:
        body = request["body"]
        if request["path"].startswith("/api/"):  # Ollama: we load the model first, and ask it to cut nothing.
            if not (body.get("messages") or body.get("prompt")):
                continue
            request["body"] = {key: body[key] for key in body.keys() - {"stream", "truncate", "shift"}}
        body.pop("basePath", None)  # promptfoo tells Together the config's folder.
        if not body.get("model", "").startswith(("judge", "vectors")):
            kept.add(
                json.dumps(json.loads(json.dumps(request), parse_int=float), sort_keys=True)
            )  # 0 is 0.0.
    return kept


def their_verdicts(report):
    results = report["results"]["results"]
    return Counter((one["testCase"]["description"], one["vars"]["say"], one["success"]) for one in results)


def our_verdicts(report):
    cases = [case for suite in report["suites"] for case in suite["cases"]]
    return Counter(
        (re.sub(r" [\da-f]{6}$", "", case["id"]), case["vars"]["say"], case["status"] == "pass")
        for case in cases
    )


def alike(verdicts):
    """promptfoo reports a variable as it was sent, with JSON respelt, and we as it was written."""
    return Counter(
        (name, "" if name.startswith(("from ", "naming")) else re.sub(r"(?<=:) |\.0\b|\n+$", "", say), passed)
        for name, say, passed in verdicts.elements()
    )


def compare(name, promptfoo):
    server, found = Server(), []
    with scratch() as folder:
        shutil.copytree(CONFIGS, folder, dirs_exist_ok=True)
        (folder / "redirect.cjs").write_text(REDIRECT)
        env = QUIET | {f"{key}_API_KEY": f"key-of-{key.lower()}" for key in (*KEYS, *FIXED_PATHS)}
        env |= dict.fromkeys(("GITHUB_TOKEN", "HF_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"), "a-token")
        env |= {f"{name}_API_BASE_URL": server.url + path for name, path in FIXED_PATHS.items()}
        env |= {"GOOGLE_VERTEX_BASE_URL": server.url, "AWS_EC2_METADATA_DISABLED": "true"}
        env |= {"HOME": str(folder), "SERVER": server.url, "OPENAI_BASE_URL": f"{server.url}/v1"}
        env |= {
            "ANTHROPIC_BASE_URL": server.url,
            "OLLAMA_BASE_URL": server.url,
            "PROMPTFOO_PYTHON": sys.executable,
        }
        theirs = [promptfoo, "eval", "-c", name, "-o", "report.json", *FLAGS]
        for command, extra, read in (
            ([STILLGOOD, "run", name, "--report", "report.json"], {}, our_verdicts),
            (theirs, {"NODE_OPTIONS": "--require ./redirect.cjs"}, their_verdicts),
        ):
            server.requests, report = [], folder / "report.json"
            printed = measure(command, folder, env | extra).printed
            if not report.exists():
                sys.exit(printed[-3000:])
            found.append((comparable(server.requests), alike(read(json.loads(report.read_text())))))
            report.unlink()
    server.shutdown()
    (our_requests, ours), (their_requests, theirs) = found
    listed = Counter(one for one in theirs.elements() if one[0].startswith("differs"))
    expected = theirs - listed + Counter((name, say, False) for name, say, passed in listed if passed)
    faults = [f"only we sent {one}" for one in sorted(our_requests - their_requests)]
    faults += [f"only promptfoo sent {one}" for one in sorted(their_requests - our_requests)]
    faults += [f"we found {one}" for one in ours - expected] + [f"expected {one}" for one in expected - ours]
    same = f"{len(our_requests & their_requests)} of {len(our_requests | their_requests)}"
    row(name, same, f"{(ours & theirs).total()} of {theirs.total()}", listed.total())
    return faults


def race(promptfoo, count, repeats):
    assertion = {"type": "javascript", "value": "!JSON.parse(output).summary.startsWith('Sorry')"}
    with serving() as server, scratch() as folder:
        config = {
            "prompts": [work.TEMPLATE.format(ticket="{{ticket}}")],
            "providers": [{"id": "openai:chat:bench", "config": {"apiBaseUrl": server.url}}],
            "defaultTest": {"assert": [assertion]},
            "tests": [{"vars": {"ticket": work.ticket(number)}} for number in range(count)],
        }
        (folder / "promptfooconfig.json").write_text(json.dumps(config))
        commands = [[STILLGOOD, "run", "--concurrency", 64], [promptfoo, "eval", "-j", 64, *FLAGS]]
        measures = [[], []]
        for _ in range(repeats):
            for command, own in zip(commands, measures, strict=True):
                forget(folder)
                own.append(found := measure(command, folder, QUIET | {"HOME": str(folder)}))
                passed = re.findall(r"([\d,]+) passed", found.printed)
                if (passed and int(passed[-1].replace(",", "")), server.count()) != (
                    count - count // 10,
                    count,
                ):
                    sys.exit(f"{command[0]} did other work:\n{found.printed[-2000:]}")
    ours, theirs = map(median, measures)
    header("Work", "stillgood", "promptfoo", "promptfoo ÷ stillgood")
    row(f"{count:,} tests, a JavaScript assertion", ours, theirs, f"{theirs.seconds / ours.seconds:.1f}x")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="where the peers are installed")
    parser.add_argument("--configs", nargs="*", default=sorted(path.name for path in CONFIGS.glob("*.yaml")))
    parser.add_argument("--repeats", type=int, default=3, help="of the timing")
    settings = parser.parse_args()
    if len(Path("/proc/net/route").read_text().splitlines()) > 1:
        sys.exit("Peers run only in a loopback-only network namespace. Use `make bench`.")
    promptfoo = settings.folder.absolute() / "promptfoo/node_modules/.bin/promptfoo"
    header("Config", "Same requests", "Same verdicts", "Listed differences")
    faults = [fault for name in settings.configs for fault in compare(name, promptfoo)]
    if settings.repeats:
        race(promptfoo, 1000, settings.repeats)
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
