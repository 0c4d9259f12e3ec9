"""Commands that start, check and serve a workspace."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from tongshi.cli.shared import HERE, JsonOption, WorkspaceOption, run, show

if TYPE_CHECKING:
    from tongshi.assistant import Assistant
    from tongshi.people import Asker

app = typer.Typer()


@app.command()
def demo(
    workspace: WorkspaceOption = Path("tongshi-demo"),
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="Default: 8750, or any free one.")] = None,
    as_json: JsonOption = False,
) -> None:
    """Run a small fictional company, with no model, key or download."""
    import asyncio

    from tongshi.demo import run_demo

    asyncio.run(run_demo(workspace, port, lambda facts, text: show(facts, as_json, text)))


@app.command()
def init(
    folder: Annotated[Path | None, typer.Argument(help="Default: the -w folder.")] = None,
    workspace: WorkspaceOption = HERE,
    as_json: JsonOption = False,
) -> None:
    """Start a workspace."""
    from tongshi.workspace.scaffold import create_workspace, ensure_secrets

    root = folder or workspace
    create_workspace(root)
    ensure_secrets(root, "TONGSHI_ADMIN_TOKEN")
    steps = (
        f"Created the workspace {root}. Next:\n"
        f"  1. Put Markdown or text files in {root / 'knowledge'}\n"
        f'  2. tongshi ask -w {root} "your question"\n'
        f"  3. tongshi serve -w {root}, and sign in with the admin token in {root / '.env'}"
    )
    show({"workspace": str(root.resolve())}, as_json, steps)


@app.command()
def check(workspace: WorkspaceOption = HERE, as_json: JsonOption = False) -> None:
    """Find what is wrong in a workspace. Calls no tool and stores nothing."""
    from tongshi.assistant.inspection import inspect_workspace

    with redirect_stdout(sys.stderr):
        counts, notes = inspect_workspace(workspace)
    summary = ", ".join(f"{kind}: {count}" for kind, count in counts.items())
    lines = [f"The workspace is in order ({summary}).", *(f"Note: {note}" for note in notes)]
    show({"ok": True, **counts, "notes": notes}, as_json, "\n".join(lines))


@app.command()
def serve(
    workspace: WorkspaceOption = HERE,
    port: Annotated[int, typer.Option(min=0, max=65535)] = 8750,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    as_json: JsonOption = False,
) -> None:
    """Serve the HTTP API and the chat page."""
    from tongshi.server import serving

    async def work(assistant: "Assistant", _: "Asker") -> None:
        with serving.listen(host, port) as listener:
            url = serving.address_of(listener)
            text = f"Tongshi is serving {assistant.workspace.root} at {url}"
            if not assistant.workspace.directory.tokens:
                text += "\nNobody can sign in yet. Give a user a `token` in tongshi.yaml and start again."
            await serving.serve(assistant, listener, lambda: show({"url": url}, as_json, text))

    run(workspace, None, work)
