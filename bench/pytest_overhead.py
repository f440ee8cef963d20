"""What the plugin costs an unrelated pytest run, and what a marker costs a test.

    python bench/pytest_overhead.py [BARE_PYTHON]

BARE_PYTHON has only pytest installed. With it, the cost of all that stillgood depends on is shown too; run
the script from an environment that has only pytest and stillgood's wheel.

Each figure is the median, over interleaved rounds, of a difference in a whole process's CPU time.
"""

import compileall
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median, quantiles

import stillgood

MANY = """import pytest
{marker}
@pytest.mark.parametrize("n", range({count}))
def test_it(n): assert n >= 0
"""
FEW, LOTS = 200, 2200
ROUNDS = 9
NO_OTHERS = ["-pno:asyncio", "-pno:anyio", "-pno:xdist", "-pno:xdist.looponfail"]


def cpu_ms(folder: Path, python: str, *args: str) -> float:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PYTHONDONTWRITE")}
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [python, "-m", "pytest", "-q", *args]
    subprocess.run(command, cwd=folder, env=env, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return 1000 * (after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime)


def measure(runs: dict[str, tuple[Path, list[str]]], rounds: int) -> dict[str, list[float]]:
    times: dict[str, list[float]] = {name: [] for name in runs}
    for _ in range(rounds + 1):
        for name, (folder, args) in runs.items():
            times[name].append(cpu_ms(folder, *args))
    return {name: found[1:] for name, found in times.items()}  # The first round warms the caches.


def show(what: str, values: list[float], limit: float | None = None) -> None:
    low, _, high = quantiles(values)
    verdict = "" if limit is None else f"; {'under' if median(values) < limit else 'OVER'} {limit:g} ms"
    print(f"{what}: {median(values):.2f} ms (quartiles {low:.2f} to {high:.2f}){verdict}")


def less(these: list[float], those: list[float], per: int = 1) -> list[float]:
    return [(this - that) / per for this, that in zip(these, those, strict=True)]


def project(root: Path, name: str, source: str) -> Path:
    (root / name).mkdir()
    (root / name / "pytest.ini").write_text("[pytest]\nmarkers = other\n")
    (root / name / "test_it.py").write_text(source)
    return root / name


def main(bare: str | None) -> None:
    compileall.compile_dir(Path(stillgood.__file__).parent, quiet=1)
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        unrelated = project(root, "unrelated", MANY.format(marker="", count=20))
        flags = {"neither": ["-pno:stillgood", "-pno:pyreqwest"], "ours": ["-pno:pyreqwest"], "both": []}
        commands = {name: [sys.executable, *NO_OTHERS, *args] for name, args in flags.items()}
        commands |= {"bare": [bare], "installed": [sys.executable]} if bare else {}
        times = measure({name: (unrelated, args) for name, args in commands.items()}, 5 * ROUNDS)
        print(f"An unrelated run of 20 tests takes {median(times['neither']):.0f} ms")
        show("  stillgood's plugin adds", less(times["ours"], times["neither"]), 15)
        show("  with pyreqwest's plugin too", less(times["both"], times["neither"]), 15)
        if bare:
            show("  the whole installation", less(times["installed"], times["bare"]), 15)

        runs: dict[str, tuple[Path, list[str]]] = {}
        for kind, marker in (("plain", ""), ("marked", "@pytest.mark.stillgood")):
            for count in (FEW, LOTS):
                name = f"{kind}{count}"
                runs[name] = (
                    project(root, name, MANY.format(marker=marker, count=count)),
                    [sys.executable, *NO_OTHERS],
                )
        times = measure(runs, ROUNDS)
        few, lots = (less(times[f"marked{count}"], times[f"plain{count}"]) for count in (FEW, LOTS))
        each = less(lots, few, LOTS - FEW)
        show("An unmarked test takes", less(times[f"plain{LOTS}"], times[f"plain{FEW}"], LOTS - FEW))
        show("  each marker adds", each, 0.5)
        show("  the first also loads the engine", less(few, [FEW * cost for cost in each]))
        show(f"  all told, a test among {LOTS:,}", [total / LOTS for total in lots], 0.5)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else None)
