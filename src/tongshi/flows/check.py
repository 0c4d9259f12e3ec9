"""What can be known to be wrong in a flow before it runs."""

from collections.abc import Iterator
from typing import Any

from tongshi.errors import did_you_mean
from tongshi.tools.registry import Registry
from tongshi.workspace.flows import FlowSpec
from tongshi.workspace.problems import Origin, Problem
from tongshi.workspace.spec import names_read

_BUILT_IN = {"user", "message", "today"}


def flow_problems(flows: list[tuple[FlowSpec, Origin]], registry: Registry) -> Iterator[Problem]:
    files: dict[str, str] = {}
    for flow, origin in flows:
        if files.setdefault(flow.name, origin.file) != origin.file:
            message = f"the flow `{flow.name}` is already defined in {files[flow.name]}"
            yield origin.at("name").problem(message, "Rename or remove one.")
        yield from _problems(flow, origin, registry)


def _problems(flow: FlowSpec, origin: Origin, registry: Registry) -> Iterator[Problem]:
    known = _BUILT_IN | flow.slots.keys()
    for name, slot in flow.slots.items():
        if name in _BUILT_IN:
            yield origin.at("slots", name).problem(f"the name `{name}` is built in", "Rename the slot.")
        yield from _unknown_names([slot.ask, slot.default], known, origin.at("slots", name))
    for position, step in enumerate(flow.steps):
        place = origin.at("steps", position)
        if step.tool:
            yield from registry.reference_problems(step.tool, step.args, place)
        for key, expression in [("when", step.when), ("for_each", step.for_each)]:
            yield from _unknown_names(expression and f"{{{{ {expression} }}}}", known, place.at(key))
        yield from _unknown_names(step.args, known | {"item"} if step.for_each else known, place.at("args"))
        yield from _unknown_names(step.reply, known, place.at("reply"))
        yield from _unknown_names(step.choose and step.choose.model_dump(), known | {"item"}, place.at("choose"))
        if step.id in _BUILT_IN:
            yield place.at("id").problem(f"the name `{step.id}` is built in", "Give the step another id.")
        if step.id:
            known.add(step.id)
    yield from _unknown_names(flow.reply, known, origin.at("reply"))


def _unknown_names(templates: Any, known: set[str], origin: Origin) -> Iterator[Problem]:
    for name in names_read(templates) - known:
        yield origin.problem(f"`{name}` is not a slot or an earlier step", did_you_mean(name, known))
