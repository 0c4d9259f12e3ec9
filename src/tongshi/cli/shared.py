"""Options and output that the commands share."""

import json
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import redirect_stdout
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, BinaryIO

import typer

from tongshi.errors import BadInput, TongshiError

if TYPE_CHECKING:
    from tongshi.assistant import Assistant
    from tongshi.people import Asker

WorkspaceOption = Annotated[Path, typer.Option("--workspace", "-w", help="The workspace folder.")]
UserOption = Annotated[
    str | None, typer.Option("--user", help="Act as this user. Default: the local operator, an admin.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON Lines and nothing else.")]
TextArgument = Annotated[str, typer.Argument(help='The text, or - to read JSON Lines of {"text": …}.')]
HERE = Path()

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def say(text: str, end: str = "\n") -> None:
    """Control characters from a document or a tool must not drive the terminal."""
    print(_CONTROL.sub("", text), end=end, file=sys.__stdout__, flush=True)


def show(value: Any, as_json: bool, plain: str) -> None:
    if as_json:
        print(json.dumps(value, ensure_ascii=False), file=sys.__stdout__, flush=True)
    else:
        say(plain)


def report_error(error: TongshiError, as_json: bool) -> None:
    print(error, file=sys.stderr)
    if as_json:
        problems = {"problems": [vars(problem) for problem in error.problems]} if hasattr(error, "problems") else {}
        show({"error": {"code": error.code, "message": str(error)}, **problems}, True, "")


def run(workspace: Path, user: str | None, work: Callable[["Assistant", "Asker"], Awaitable[None]]) -> None:
    import asyncio

    from tongshi.assistant import Assistant

    async def opened() -> None:
        async with Assistant.open(workspace) as assistant:
            await work(assistant, assistant.workspace.directory.asker(user, "cli"))

    with redirect_stdout(sys.stderr):  # a tool's own prints stay out of the output
        asyncio.run(opened())


async def for_each_input(text: str, as_json: bool, handle: Callable[[dict[str, Any]], Awaitable[None]]) -> None:
    """With `-`, a bad line gets an error line of its own, the others still run, and the exit code is 1."""
    if text != "-":
        await handle({"text": text})
        return
    failed, number = False, 0
    while (line := await next_line()) is not None:
        number += 1
        try:
            if line := line.removeprefix(b"\xef\xbb\xbf").strip():
                await handle(_parsed(number, line))
        except TongshiError as error:
            failed = True
            report_error(error, as_json)
    if failed:
        raise typer.Exit(1)


async def next_line(prompt: str = "") -> bytes | None:
    """A line of standard input, or None at its end. Read on a daemon thread, so that Ctrl-C need not wait for it."""
    import asyncio
    import threading
    from concurrent.futures import Future

    say(prompt, end="")
    line: Future[bytes] = Future()
    line.set_running_or_notify_cancel()
    threading.Thread(target=lambda: line.set_result(_stdin().readline()), daemon=True).start()
    return await asyncio.wrap_future(line) or None


@cache
def _stdin() -> BinaryIO:
    """A reader of our own: at exit Python aborts if a thread still holds the lock of `sys.stdin`."""
    return os.fdopen(0, "rb", closefd=False)


def _parsed(number: int, line: bytes) -> dict[str, Any]:
    from tongshi.jsontext import loads

    try:
        value = loads(line)
    except ValueError:
        value = None
    if not isinstance(value, dict) or not isinstance(value.get("text"), str):
        raise BadInput(f'Line {number} is not a JSON object with a text. Write each line as {{"text": "…"}} in UTF-8.')
    return value
