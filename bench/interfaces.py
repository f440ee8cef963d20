"""Times each command and case format, small and large, as whole processes."""

import csv
import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta

import openpyxl
import yaml
from contenders import work
from harness import STILLGOOD, forget, header, measure, median, row, scratch, serving, write_suite

SIZES = (10, 10_000)


def timed(folder, *arguments, before=lambda: None, repeats=3, codes=(0, 1)):
    measures = []
    for _ in range(repeats):
        before()
        measures.append(measure([STILLGOOD, *arguments], folder))
        assert measures[-1].code in codes, measures[-1].printed
    return median(measures)


def write_cases(folder, form, count):
    """Returns the suite's `cases`."""
    records = [{"id": f"t{number}", "input": work.ticket(number)} for number in range(count)]
    table = [["id", "input"], *(list(record.values()) for record in records)]
    nested = [{"id": record["id"], "vars": {"input": record["input"]}} for record in records]
    path = folder / f"cases.{form}"
    if form == "inline":
        return nested
    if form == "folder":
        path.mkdir()
        for record in records:
            (path / f"{record['id']}.txt").write_text(record["input"])
    elif form == "xlsx":
        book = openpyxl.Workbook()
        for cells in table:
            book.active.append(cells)
        book.save(path)
    elif form in ("csv", "tsv"):
        with path.open("w", newline="") as file:
            csv.writer(file, delimiter="," if form == "csv" else "\t").writerows(table)
    else:
        writers = {"json": json.dumps, "jsonl": lambda rows: "\n".join(map(json.dumps, rows))}
        path.write_text(writers[form](records) if form in writers else yaml.safe_dump(nested))
    return path.name


def recorded(form, count):
    with scratch() as folder:
        suite = {
            "output": "{{ input }}",
            "cases": write_cases(folder, form, count),
            "checks": [{"contains": "twice"}],
        }
        (folder / "stillgood.yaml").write_text(yaml.safe_dump(suite))
        return timed(folder, "run", codes=(0,))


def commands(url, count):
    with scratch() as folder:
        write_suite(folder, url, count)
        git = ["git", "-c", "user.name=Bench", "-c", "user.email=bench@example.com"]
        for arguments in (["init"], ["add", "."], ["commit", "-m", "First"]):
            subprocess.run([*git, *arguments], cwd=folder, check=True, capture_output=True)
        found = {"`run`, cold cache": timed(folder, "run", before=lambda: forget(folder))}
        found["`run`, all cached"] = timed(folder, "run")
        for suffix in ("json", "xml", "md", "html", "csv"):
            found[f"the same with `--report x.{suffix}`"] = timed(folder, "run", "--report", f"x.{suffix}")
        found["`run --dry-run`"] = timed(folder, "run", "--dry-run")
        found["`view`"] = timed(folder, "view", "--no-open")
        for number in (1, 2):
            timed(folder, "run", "--shard", f"{number}/2", "--report", f"{number}.json", repeats=1)
        found["`merge` of two shards"] = timed(folder, "merge", "1.json", "2.json")
        found["`accept`"] = timed(folder, "accept", before=lambda: forget(folder), repeats=1)
        found["`run` with a baseline, replayed"] = timed(folder, "run")
        found["`run --fresh` with a baseline"] = timed(folder, "run", "--fresh")
        (folder / "prompt.md").write_text("Be brief. " + (folder / "prompt.md").read_text())
        found["`run --against`, cold cache"] = timed(
            folder, "run", "--against", "HEAD", before=lambda: forget(folder)
        )
        return found


def repository(url):
    with scratch() as folder:
        row("`--help`", timed(folder, "--help"))
        row("`schema`", timed(folder, "schema"))
        write_suite(folder, url, 10)
        for package in range(2_000):
            (inside := folder / "node_modules" / f"package{package}" / "lib").mkdir(parents=True)
            for number in range(25):
                (inside / f"{number}.js").touch()
        row(
            "10 cases beside 50,000 files in `node_modules`",
            timed(folder, "run", before=lambda: forget(folder)),
        )
        shutil.rmtree(folder / "node_modules")
        for number in range(199):
            write_suite(folder / f"suite{number}", url, 10)
            (folder / f"suite{number}/prompt.md").write_text(f"Prompt {number}: {{{{ ticket }}}}")
        row("200 suites of 10 cases", timed(folder, "run", before=lambda: forget(folder)))


def long_history(url):
    with scratch() as folder:
        write_suite(folder, url, 200)
        timed(folder, "run", "--report", "run.json", repeats=1)
        report = json.loads((folder / "run.json").read_bytes())
        for number in range(999):
            started = datetime.now(UTC) - timedelta(hours=number + 1)
            (folder / f"{number}.json").write_text(json.dumps(report | {"started": started.isoformat()}))
        reports = [f"{number}.json" for number in range(999)]
        row("`history`, reading 999 reports of 200 cases", timed(folder, "history", *reports, repeats=1))
        row("`history` of 1,000 runs", timed(folder, "history"))


if __name__ == "__main__":
    titles = [f"{count:,} cases" for count in SIZES]
    header("Recorded answers from", *titles)
    for form in ("csv", "tsv", "xlsx", "jsonl", "json", "yaml", "inline", "folder"):
        row(form, *(recorded(form, count) for count in SIZES))
    with serving() as server:
        header("Command", *titles)
        columns = [commands(server.url, count) for count in SIZES]
        for name in columns[0]:
            row(name, *(column[name] for column in columns))
        header("Other work", "Time and memory")
        repository(server.url)
        long_history(server.url)
