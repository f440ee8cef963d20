from pathlib import Path

import click

from stillgood.cli import common

LOCAL_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


@click.command("init")
@click.argument("folder", default=".", type=click.Path(file_okay=False, path_type=Path))
@click.option("--model", metavar="ID", help=f"The model to test. [default: {LOCAL_MODEL}]")
def command(folder: Path, model: str | None) -> None:
    """Write a working example, or suites for the prompts and cases found. No file is overwritten."""
    from stillgood.loading.starter import starter_files
    from stillgood.store.files import shown, write_atomically

    screen = common.screen()
    files = starter_files(folder, model, LOCAL_MODEL)
    for name, text in files.items():
        if (path := folder / name).exists() or path.is_symlink():
            screen.line(("kept   ", "dim"), shown(path))
        else:
            write_atomically(path, text)
            screen.line(("wrote  ", "good"), shown(path))
    screen.line()
    screen.line("Next: ", ("stillgood run" if folder == Path() else f"stillgood run {shown(folder)}", "bold"))
    if any(LOCAL_MODEL in text for text in files.values()):
        screen.line(("The first run downloads a small model (724 MB). It needs no key.", "dim"))
