"""The command line. Each command imports what it needs when it runs, so that `--help` is quick."""

import io
import sys
from typing import Annotated

import typer

from tongshi.cli import conversation, knowledge, operations, setup
from tongshi.cli.shared import report_error
from tongshi.errors import TongshiError

app = typer.Typer(
    help="Tongshi (同事), a self-hosted AI colleague. Start with `tongshi demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for group in (setup, conversation):
    app.add_typer(group.app)
app.add_typer(knowledge.app, name="kb")
app.add_typer(operations.app)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tongshi {version('tongshi')}")
        raise typer.Exit


@app.callback()
def options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Print the version.")] = False,
) -> None:
    pass


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", line_buffering=True)
    try:
        app(prog_name="tongshi")
    except TongshiError as error:
        report_error(error, as_json="--json" in sys.argv)
        sys.exit(1)
