"""Commands for those who run Tongshi: traces, the audit chain, hand-offs and writes to settle."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from tongshi.cli.shared import HERE, JsonOption, UserOption, WorkspaceOption, run, show

if TYPE_CHECKING:
    from collections.abc import Awaitable, Callable

    from tongshi.assistant import Assistant
    from tongshi.people import Asker

_COLUMNS = ("start_ms", "duration_ms", "kind", "name", "outcome")

app = typer.Typer()
audit = typer.Typer(help="The audit chain.", no_args_is_help=True)
handoffs = typer.Typer(help="Requests that wait for a person.", no_args_is_help=True)
writes = typer.Typer(help="Writes whose outcome is not known.", no_args_is_help=True)
for name, group in {"audit": audit, "handoffs": handoffs, "writes": writes}.items():
    app.add_typer(group, name=name)


def _as_admin(workspace: Path, user: str | None, work: "Callable[[Assistant], Awaitable[None]]") -> None:
    from tongshi.assistant.desk import require_admin

    async def checked(assistant: "Assistant", asker: "Asker") -> None:
        require_admin(asker.user)
        await work(assistant)

    run(workspace, user, checked)


def _listing(kind: str, items: list[dict[str, Any]], as_json: bool) -> None:
    blocks = ["\n".join(f"{key}: {_inline(value)}" for key, value in item.items() if value) for item in items]
    show({kind: items}, as_json, "\n\n".join(blocks) or f"No {kind} are waiting.")


def _inline(value: Any) -> str:
    return value if isinstance(value, str) and value.isprintable() else json.dumps(value, ensure_ascii=False)


@app.command()
def trace(
    trace_id: str, workspace: WorkspaceOption = HERE, user: UserOption = None, as_json: JsonOption = False
) -> None:
    """Show a turn, step by step."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        found = await assistant.desk.trace(trace_id, asker)
        lines = [f"{found['time']}  {found['user']}  {found['route'] or '-'}  {found['status']}", found.get("text", "")]
        for step in found["steps"]:
            start, took, kind, name, outcome = (step[key] for key in _COLUMNS)
            lines.append(f"{start:>8.1f} ms  +{took:<7.1f} {kind:<9} {name}: {outcome}")
            lines += [f"{'':24}{key}: {_inline(v)[:300]}" for key, v in step.items() if v and key not in _COLUMNS]
        show(found, as_json, "\n".join([*lines, (found.get("reply") or {}).get("text", "")]))

    run(workspace, user, work)


@audit.command()
def verify(
    head: Annotated[str | None, typer.Option(help="A value from `audit head` that the chain must still hold.")] = None,
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Check the chain. Exits with 1 if it is broken."""
    from tongshi.store import audit as chain

    async def work(assistant: "Assistant") -> None:
        verdict = await assistant.database.read(chain.verify, head)
        plain = f"The audit chain is intact: {verdict.rows} rows, head {verdict.head}"
        if verdict.problem:
            plain = f"The audit chain is BROKEN: {verdict.problem}. Compare it with a backup or an export."
        show({"ok": not verdict.problem, **vars(verdict)}, as_json, plain)
        if verdict.problem:
            raise typer.Exit(1)

    _as_admin(workspace, user, work)


@audit.command("head")
def show_head(workspace: WorkspaceOption = HERE, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Print the chain's head. Keep it elsewhere, and pass it to `audit verify --head` later."""
    from tongshi.store import audit as chain

    async def work(assistant: "Assistant") -> None:
        head = await assistant.database.read(chain.head)
        show({"head": head}, as_json, head)

    _as_admin(workspace, user, work)


@audit.command()
def export(
    after: Annotated[int, typer.Option(min=0, max=2**62, help="Start after this row.")] = 0,
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Print the rows as JSON Lines of {seq, body, hash}."""
    from tongshi.store import audit as chain

    async def work(assistant: "Assistant") -> None:
        seq = after
        while rows := await assistant.database.read(chain.page, seq):
            for seq, body, link in rows:
                show({"seq": seq, "body": body, "hash": link}, True, "")

    _as_admin(workspace, user, work)


@handoffs.command("list")
def list_handoffs(workspace: WorkspaceOption = HERE, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the open hand-offs, each with its chain of failures."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        _listing("handoffs", await assistant.desk.handoffs(asker.user), as_json)

    run(workspace, user, work)


@handoffs.command()
def close(
    handoff_id: str,
    note: Annotated[str, typer.Argument(help="Your answer, which goes to the asker.")],
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Answer a hand-off and close it."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        await assistant.desk.close_handoff(handoff_id, asker.user, note)
        show({"id": handoff_id, "state": "closed"}, as_json, "Closed. The asker has your answer.")

    run(workspace, user, work)


@writes.command("list")
def list_writes(workspace: WorkspaceOption = HERE, user: UserOption = None, as_json: JsonOption = False) -> None:
    """Show the writes that are being sent or whose outcome is unknown."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        _listing("writes", await assistant.desk.unsettled_writes(asker.user), as_json)

    run(workspace, user, work)


@writes.command()
def settle(
    write_id: str,
    state: Literal["done", "failed"],
    note: Annotated[str, typer.Option(help="How you know, for the audit.")] = "",
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """Record what you found in the receiving system. After `failed`, the write can be asked for again."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        settled = await assistant.desk.settle_write(write_id, asker.user, state == "done", note)
        show(settled.model_dump(), as_json, f"Recorded as {state}. The asker has been told.")

    run(workspace, user, work)
