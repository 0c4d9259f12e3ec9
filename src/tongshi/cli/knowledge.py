"""`tongshi kb`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from tongshi.cli.shared import HERE, JsonOption, TextArgument, UserOption, WorkspaceOption, for_each_input, run, show

if TYPE_CHECKING:
    from tongshi.assistant import Assistant
    from tongshi.people import Asker

app = typer.Typer(help="The knowledge base.", no_args_is_help=True)


@app.command()
def sync(workspace: WorkspaceOption = HERE, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Bring the index up to date with knowledge/."""
    from tongshi.assistant.desk import require_admin

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        require_admin(asker.user)
        report = await assistant.library.sync()
        lines = [f"Skipped {file['document']}: {file['reason']}" for file in report.skipped]
        lines.append(
            f"{report.added} added, {report.updated} updated, {report.removed} removed, "
            f"{report.unchanged} unchanged, {len(report.skipped)} skipped."
        )
        show(vars(report), as_json, "\n".join(lines))

    run(workspace, user, work)


@app.command()
def search(
    text: TextArgument,
    limit: Annotated[int, typer.Option("-k", min=1, max=1000, help="How many passages.")] = 5,
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show the passages that best match a text."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        async def handle(line: dict[str, Any]) -> None:
            found = [hit.passage for hit in await assistant.library.search(line["text"], asker.user, limit)]
            hits = [{"document": p.document, "section": p.section, "text": p.text} for p in found]
            plain = "\n\n".join(f"{n}. {p.document} > {p.section}\n{p.text}" for n, p in enumerate(found, 1))
            show({"hits": hits}, as_json, plain or "No passage matches.")

        await for_each_input(text, as_json, handle)

    run(workspace, user, work)
