"""Times some kinds of suite through the command, Python and pytest, small and large. It needs Node.js."""

import json
import sys

from contenders import work
from harness import STILLGOOD, forget, header, measure, median, row, scratch, serving

SIZES, REPEATS = (10, 2_000), 3

PYTHON = """
def chat(messages):
    return f"billing, turn {len(messages)}"
"""
JAVASCRIPT = """
export const chat = ({ messages }) => `billing, turn ${messages.length}`;
export const isBilling = ({ output }) => output.includes("billing");
export async function ask({ input }) {
  const body = JSON.stringify({ model: "bench", messages: [{ role: "user", content: input }] });
  const reply = await fetch(`${process.env.URL}/chat/completions`, { method: "POST", body });
  return (await reply.json()).choices[0].message.content;
}
"""
BILLING = [{"contains": "billing"}]
SCRIPT = [{"checks": BILLING, "user": "And then?"}, {"checks": BILLING, "user": "Is that all?"}]
SIMULATED = [{"user": {"plays": "You were charged twice.", "turns": 2}}]


def suite(count, steps=None, **keys):
    cases = [{"id": f"t{number}", "vars": {"input": work.ticket(number)}} for number in range(count)]
    return {
        "cases": [case | {"steps": steps} for case in cases] if steps else cases,
        "checks": BILLING,
    } | keys


def promptfoo_config(count, url):
    return {
        "prompts": ["Sort this: {{ticket}}"],
        "providers": [{"id": "openai:chat:bench", "config": {"apiBaseUrl": url, "apiKey": "made-up"}}],
        "defaultTest": {"assert": [{"type": "is-json"}, {"type": "icontains", "value": "billing"}]},
        "tests": [{"vars": {"ticket": work.ticket(number)}} for number in range(count)],
    }


def files(count, url):
    """Each row's title, with its file's name and content."""
    user = {"id": "openai-compatible:bench", "base_url": url}
    suites = {
        "A JavaScript check": suite(
            count, output="billing: {{ input }}", checks=[{"javascript": "app.mjs:isBilling"}]
        ),
        "JavaScript that calls a model": suite(count, javascript="app.mjs:ask"),
        "Three turns, Python": suite(count, SCRIPT, python="app.py:chat"),
        "Three turns, JavaScript": suite(count, SCRIPT, javascript="app.mjs:chat"),
        "Three turns, a simulated user": suite(count, SIMULATED, python="app.py:chat", judge_model=user),
    }
    found = {title: ("stillgood.yaml", content) for title, content in suites.items()}
    return found | {"A promptfoo config": ("promptfooconfig.yaml", promptfoo_config(count, url))}


def interfaces(name):
    program = f"import sys, stillgood; sys.exit(stillgood.load({name!r}).run().verdict != 'pass')"
    return [[STILLGOOD, "run"], [sys.executable, "-c", program], [sys.executable, "-m", "pytest", "-q", name]]


def timed(name, content, url):
    with scratch() as folder:
        (folder / "app.py").write_text(PYTHON)
        (folder / "app.mjs").write_text(JAVASCRIPT)
        (folder / name).write_text(json.dumps(content))
        for command in interfaces(name):
            measures = []
            for _ in range(REPEATS):
                forget(folder)
                measures.append(measure(command, folder, {"URL": url}))
                assert measures[-1].code == 0, measures[-1].printed
            yield f"{median(measures).seconds:.2f} s"


if __name__ == "__main__":
    with serving() as server:
        for count in SIZES:
            header(f"{count:,} cases", "Command", "Python", "pytest")
            for title, (name, content) in files(count, server.url).items():
                row(title, *timed(name, content, server.url))
