"""Commands that talk to the assistant."""

import sys
from typing import TYPE_CHECKING, Annotated, Any

import typer

from tongshi.cli.shared import (
    HERE,
    JsonOption,
    TextArgument,
    UserOption,
    WorkspaceOption,
    for_each_input,
    next_line,
    report_error,
    run,
    say,
    show,
)
from tongshi.errors import BadInput

if TYPE_CHECKING:
    from collections.abc import Awaitable

    from tongshi.assistant import Assistant
    from tongshi.people import Asker
    from tongshi.reply import Reply

app = typer.Typer()
ConversationOption = Annotated[str | None, typer.Option("--conversation", "-c", help="Go on with this conversation.")]


def _footer(reply: "Reply") -> str:
    lines = [f"[{n}] {c.document} > {c.section}".removesuffix(" > ") for n, c in enumerate(reply.citations, 1)]
    if reply.error and reply.status != "refused":
        lines.append(f"({reply.error.code}: {reply.error.message} Trace: {reply.trace_id})")
    return "".join(f"\n{line}" for line in lines and ["", *lines])


async def _print(turn: "Awaitable[Reply]", asker: "Asker", as_json: bool) -> None:
    """After Ctrl-C the turn still finishes, and its reply is still printed: it may have written something."""
    import asyncio

    from tongshi.people import OPERATOR

    running = asyncio.ensure_future(turn)
    try:
        await asyncio.wait([running])
    finally:
        if not running.done():
            print("Finishing this turn first. Ctrl-C again stops waiting.", file=sys.stderr)
        reply = await running
        text, who = reply.text + _footer(reply), "" if asker.user == OPERATOR else f" --user {asker.user.id}"
        if reply.status in {"needs_confirmation", "needs_input"}:
            text += f"\n\n(To answer, add to the next `tongshi ask`:{who} -c {reply.conversation})"
        elif reply.status == "refused" and not who:
            text += "\n\n(The local operator is in no group and owns no record. Ask as a person with --user ID.)"
        show(reply.model_dump(mode="json"), as_json, text)


@app.command()
def ask(
    text: TextArgument,
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    conversation: ConversationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Ask one thing and print the reply."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        async def handle(line: dict[str, Any]) -> None:
            await _print(assistant.ask(line["text"], user=asker, conversation=conversation), asker, as_json)

        await for_each_input(text, as_json, handle)

    run(workspace, user, work)


@app.command()
def chat(
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    conversation: ConversationOption = None,
    as_json: JsonOption = False,
) -> None:
    """Chat in the terminal. End with Ctrl-D."""
    from tongshi.reply import Reply, Text
    from tongshi.store.leases import new_id

    name, prompt = conversation or new_id(), sys.stdin.isatty() and not as_json

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        if prompt:
            say(f"Tongshi (同事) · {asker.user.name} · Ctrl-D ends the chat")
        while (line := await next_line("\n> " if prompt else "")) is not None:
            if not (text := line.decode(errors="replace").strip()):
                continue
            if text in {"exit", "quit"}:
                break
            try:
                async for event in assistant.stream(text, user=asker, conversation=name):
                    if isinstance(event, Reply):
                        show(event.model_dump(mode="json"), as_json, _footer(event))
                    elif isinstance(event, Text) and not as_json:
                        say(event.text, end="")
            except BadInput as error:
                report_error(error, as_json)

    run(workspace, user, work)


@app.command()
def confirm(
    card: Annotated[str | None, typer.Argument(help="The confirmation's id. Left out: list those that wait.")] = None,
    decline: Annotated[bool, typer.Option("--decline", help="Decline it instead of approving.")] = False,
    workspace: WorkspaceOption = HERE,
    user: UserOption = None,
    as_json: JsonOption = False,
) -> None:
    """List the confirmations that wait for you, or decide one."""

    async def work(assistant: "Assistant", asker: "Asker") -> None:
        if card:
            return await _print(assistant.confirm(card, user=asker, approve=not decline), asker, as_json)
        waiting = await assistant.confirmations(asker)
        plain = "\n\n".join(f"{card.id}\n{card.summary}" for card in waiting) or "Nothing waits for you."
        return show({"confirmations": [card.model_dump(mode="json") for card in waiting]}, as_json, plain)

    run(workspace, user, work)
