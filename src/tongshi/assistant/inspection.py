"""The checks that a workspace must pass to open, and what `tongshi check` says of one that does."""

from pathlib import Path

from tongshi.flows.check import flow_problems
from tongshi.knowledge.access import covers
from tongshi.knowledge.sync import SUFFIXES, scan
from tongshi.outbound import Outbound
from tongshi.tools.registry import Registry
from tongshi.workspace.loader import Workspace, load_workspace
from tongshi.workspace.problems import WorkspaceError


def checked_registry(workspace: Workspace, outbound: Outbound) -> Registry:
    registry = Registry(workspace, outbound)
    if problems := list(flow_problems(workspace.flows, registry)):
        raise WorkspaceError(problems)
    return registry


def inspect_workspace(path: Path) -> tuple[dict[str, int], list[str]]:
    """How much of each thing a workspace has, and what is allowed but probably not meant."""
    workspace = load_workspace(path)
    settings, files = workspace.settings, scan(workspace.knowledge)
    tools = checked_registry(workspace, Outbound()).tools
    unread = [name for name in files if not name.lower().endswith(SUFFIXES)]
    counts = {"users": len(settings.users), "tools": len(tools), "flows": len(workspace.flows)}

    notes = [f"{len(unread)} files in knowledge/ are not Markdown or text, such as {unread[0]}."] if unread else []
    notes += [
        f"the access rule `{rule.path}` matches no file. Paths start inside knowledge/."
        for rule in settings.knowledge.access
        if not any(covers(rule, name) for name in files)
    ]
    notes += [
        f"the manager of {user.id}, `{user.manager}`, is not a user and cannot approve."
        for user in settings.users
        if user.manager and not workspace.directory.get(user.manager)
    ]
    notes += [
        f"{folder}/{name} is not loaded, because of how its name ends."
        for folder in ("tools", "flows")
        for name in scan(workspace.root / folder)
        if ".yaml." in name
    ]
    if any(len(token) < 16 for token in workspace.directory.tokens):
        notes.append("a token has fewer than 16 characters and could be guessed.")
    if settings.knowledge.embedder not in (None, "none"):
        notes.append("`knowledge.embedder` has no effect: search is by keywords.")
    if not settings.model:
        notes.append("no model is set, so flows run and documents are quoted.")
    return counts | {"documents": len(files) - len(unread)}, notes
