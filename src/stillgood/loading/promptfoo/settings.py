"""The keys at the top of a config that say how it is run, and promptfoo's environment variables."""

from msgspec import Struct

from stillgood.core.errors import SuiteError
from stillgood.core.settings import Gate
from stillgood.loading.promptfoo.nodes import Node
from stillgood.loading.promptfoo.reading import Reading
from stillgood.text.syntax.nunjucks import printed

_READ = ("prompts", "providers", "targets", "tests", "scenarios", "defaultTest", "env")
_DESCRIBING = ("description", "tags", "metadata", "assertionTemplates", "definitions", "$schema", "version")
_OPTIONS = ("evaluateOptions", "commandLineOptions")
_UNSUPPORTED = ("extensions", "nunjucksFilters", "tracing")
_MISPLACED = ("assert", "asserts", "assertions", "vars", "options", "threshold")
_NOT_APPLIED = {
    "sharing": "nothing is ever shared",
    "share": "nothing is ever shared",
    "outputPath": "use --report",
    "output": "use --report",
    "derivedMetrics": "they decide no verdict",
    "timeoutMs": "use --timeout",
    "maxEvalTimeMs": "use --timeout",
}
_OF_THE_SCREEN = (
    "verbose",
    "table",
    "progressBar",
    "showProgressBar",
    "tableCellMaxLength",
    "write",
    "watch",
)
_OF_A_RUN = ("repeat", "maxConcurrency", "delay", "cache", "grader", *_OF_THE_SCREEN, *_NOT_APPLIED)
_UNSUPPORTED_OF_A_RUN = (
    "envPath filterErrorsOnly filterFailing filterFirstN filterMetadata filterPattern filterProviders "
    "filterRange filterSample generateSuggestions promptPrefix promptSuffix prompts providers tests var "
    "vars assertions"
)
_UNSUPPORTED_VARIABLES = ("DISABLE_TEMPLATING", "DISABLE_JSON_AUTOESCAPE", "DISABLE_MULTIMEDIA_AS_BASE64")
_PASS_RATE = "PROMPTFOO_PASS_RATE_THRESHOLD"


class RunSettings(Struct):
    gate: Gate = Gate()
    at_once: int | None = None
    delay: float = 0
    """In milliseconds."""
    grader: Node | None = None
    notes: list[str] = []


def read_settings(config: Node, reading: Reading) -> RunSettings:
    keys = config.entries("a config")
    known = (*_READ, *_DESCRIBING, *_OPTIONS, *_NOT_APPLIED, *_MISPLACED, "redteam", "writeLatestResults")
    reading.check_keys(config, "a config", known, _UNSUPPORTED, strict=False)
    if "redteam" in keys:
        reading.unsupported(
            "red teaming (`redteam`)", keys["redteam"].where, "Keep it in a config of its own."
        )
    for key in keys.keys() & _MISPLACED:
        message = f"promptfoo would ignore `{key}` here. Put it in a test, or in `defaultTest`."
        reading.refuse(message, keys[key].where)
    for name in filter(reading.setting, (f"PROMPTFOO_{name}" for name in _UNSUPPORTED_VARIABLES)):
        reading.unsupported(f"the variable {name}", config.where, "Unset it.")
    options: dict[str, Node] = {}
    for key in _OPTIONS:
        reading.check_keys(
            config.get(key), f"`{key}`", _OF_A_RUN, _UNSUPPORTED_OF_A_RUN.split(), strict=False
        )
        options |= config.get(key).entries(f"`{key}`")

    def number(key: str) -> float:
        return (key in options and options[key].number(f"`{key}`")) or 0

    unapplied = [
        f"`{key}` ({why})"
        for key, why in _NOT_APPLIED.items()
        if (one := (keys | options).get(key)) and one.data
    ]
    if "cache" in options and not options["cache"].data:
        unapplied.append("`cache: false` (use --fresh)")
    gate = Gate(
        samples=int(number("repeat")) if number("repeat") > 1 else None, pass_rate=_pass_rate(reading)
    )
    notes = [f"Not applied: {', '.join(unapplied)}."] if unapplied else []
    return RunSettings(
        gate, int(number("maxConcurrency")) or None, number("delay"), options.get("grader"), notes
    )


def read_env(config: Node, reading: Reading) -> dict[str, str]:
    """A value that only passes on a variable which is not set is left out."""
    values = {
        name: reading.with_env(printed(one.data)) for name, one in config.get("env").entries("`env`").items()
    }
    return {name: value for name, value in values.items() if "${env:" not in value}


def _pass_rate(reading: Reading) -> float | None:
    if (text := reading.setting(_PASS_RATE)) is None:
        return None
    if not (text.replace(".", "", 1).isdecimal() and 1 < float(text) <= 100):
        raise SuiteError(f"{_PASS_RATE} is in percent, so promptfoo would ask for {text}%. Write it like 90.")
    return float(text) / 100 if float(text) < 100 else None
