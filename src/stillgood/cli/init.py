from pathlib import Path

import click

from stillgood.cli import common

LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", metavar="ID", help=f"The model to test. [default: {LOCAL_MODEL}]")
@click.option("--base-url", metavar="URL", help="The address of the server that has that model.")
@click.option("--github", is_flag=True, help="Also write a workflow for GitHub Actions.")
def command(folder: Path, model: str | None, base_url: str | None, github: bool) -> None:
    """Write a suite for the application or the prompts found, or else an example. No file is overwritten."""
    from stillgood.cli.github_workflow import workflow_for
    from stillgood.core.errors import SuiteError
    from stillgood.core.model_spec import ModelSpec
    from stillgood.loading.starter import LOCAL_WRITER, NO_CASES, TO_FILL_IN, starter_files
    from stillgood.store.files import shown, write_atomically

    screen = common.screen()

    def write(path: Path, text: str) -> bool:
        if path.exists() or path.is_symlink():
            screen.line(("kept   ", "dim"), shown(path))
            return False
        write_atomically(path, text)
        screen.line(("wrote  ", "good"), shown(path))
        return True

    if base_url and not model:
        raise SuiteError("--base-url needs a model. Add one, like `--model openai-compatible:NAME`.")
    if model and model.startswith("openai-compatible:") and not base_url:
        raise SuiteError(f"`{model}` needs the server's address. Add `--base-url http://localhost:8000/v1`.")
    files = starter_files(folder, ModelSpec(model, base_url) if model else None, LOCAL_MODEL)
    for name, text in files.items():
        write(folder / name, text)
    if github and write(*workflow_for(folder)):
        screen.line(("       In it, replace OWNER with the account that has your copy of stillgood.", "warn"))
    screen.line()
    first = "add cases to stillgood.yaml, then " if TO_FILL_IN in files.get("stillgood.yaml", "") else ""
    if bare := [name for name, text in files.items() if NO_CASES in text]:
        named = "" if len(bare) == 1 and folder == Path() else f" {shown(folder / bare[0])}"
        first = f"`stillgood draft{named}` writes cases, then "
    screen.line(
        f"Next: {first}", ("stillgood run" if folder == Path() else f"stillgood run {shown(folder)}", "bold")
    )
    if any(LOCAL_MODEL in text for text in files.values()):
        screen.line(("The first run downloads a small model (724 MB). It needs no key.", "dim"))
    if any(LOCAL_WRITER in text for text in files.values()):
        screen.line(
            ("`draft` downloads a larger one (3.4 GB), unless you name another `judge_model`.", "dim")
        )
