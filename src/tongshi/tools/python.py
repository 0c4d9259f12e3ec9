"""Tools written as Python functions in a workspace's `tools/` folder."""

import asyncio
import hashlib
import inspect
import logging
import sys
import traceback
import uuid
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any, TypeVar, get_type_hints, overload

from pydantic import BaseModel, Field, ValidationError, create_model
from pydantic.json_schema import GenerateJsonSchema
from pydantic_core import to_jsonable_python

from tongshi.errors import ToolError
from tongshi.jsontext import Json
from tongshi.tools.tool import Failure, ToolContext
from tongshi.workspace.problems import Origin, Problem, WorkspaceError
from tongshi.workspace.spec import parse
from tongshi.workspace.tools import ToolSpec

logger = logging.getLogger("tongshi")
F = TypeVar("F", bound=Callable[..., Any])
_DECLARED = "__tongshi_tool__"


@overload
def tool(function: F, /) -> F: ...
@overload
def tool(**declared: Any) -> Callable[[F], F]: ...
def tool(function: F | None = None, /, **declared: Any) -> F | Callable[[F], F]:
    """Offers a function as a tool, with the same keys as a YAML tool.

    The schema comes from the signature and the description from the docstring.
    A tool that declares nothing is an admin-only write that asks first.
    """

    def mark(function: F) -> F:
        setattr(function, _DECLARED, declared)
        return function

    return mark if function is None else mark(function)


class _Untitled(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


class PythonRunner:
    remote = False

    def __init__(self, function: Callable[..., Any], fingerprint: str, threads: Executor) -> None:
        self.system = f"{function.__module__}.{function.__name__}"
        self.fingerprint = fingerprint
        self._function, self._threads = function, threads
        hints = get_type_hints(function, include_extras=True)
        parameters = inspect.signature(function).parameters
        self._contexts = [name for name in parameters if hints.get(name) is ToolContext]
        # Fields go by alias, so that a parameter may share its name with an attribute of pydantic's.
        fields: Json = {
            f"field_{name}": (hints.get(name, Any), Field(... if p.default is p.empty else p.default, alias=name))
            for name, p in parameters.items()
            if name not in self._contexts and p.kind not in {p.VAR_KEYWORD, p.VAR_POSITIONAL}
        }
        self._model: type[BaseModel] = create_model(function.__name__, **fields)

    def schema(self) -> Json:
        schema = self._model.model_json_schema(schema_generator=_Untitled)
        del schema["title"]
        return schema

    def prepare(self, arguments: Json, context: ToolContext) -> Callable[[], Awaitable[Any]]:
        try:
            values = {name.removeprefix("field_"): value for name, value in self._model.model_validate(arguments)}
        except ValidationError as error:
            first = error.errors()[0]
            message = f"{'.'.join(map(str, first['loc']))}: {first['msg']}."
            raise Failure("invalid_arguments", message, "Correct that argument.") from None
        return partial(self._run, partial(self._function, **values, **dict.fromkeys(self._contexts, context)))

    async def _run(self, call: Callable[[], Any]) -> Any:
        try:
            if inspect.iscoroutinefunction(self._function):
                result = call()
            else:
                result = await asyncio.get_running_loop().run_in_executor(self._threads, call)
            return to_jsonable_python(await result if inspect.isawaitable(result) else result, fallback=str)
        except ToolError as error:
            raise Failure("rejected", "The tool declined.", said=str(error)) from None
        except (Exception, SystemExit) as error:  # noqa: BLE001 - a workspace's code may raise anything
            # The exception's own text may hold a payload or a secret, so only its kind and place are kept.
            place = traceback.extract_tb(error.__traceback__)[-1]
            message = f"The tool raised {type(error).__name__} at {Path(place.filename).name}:{place.lineno}."
            logger.warning("%s: %s", self._function.__name__, message)
            raise Failure("crashed", message, "Its author should look at that line.", maybe_done=True) from None


def tools_package(folder: Path) -> str:
    """A package for one load of a `tools/` folder, so that `from . import _helpers` works and loads stay apart."""
    package = ModuleType(f"tongshi_tools_{uuid.uuid4().hex}")
    package.__path__ = [str(folder)]
    sys.modules[package.__name__] = package
    return package.__name__


def load_module(file: Path, root: Path, package: str, threads: Executor) -> list[tuple[ToolSpec, Origin, PythonRunner]]:
    name = file.relative_to(root).as_posix()
    module = sys.modules[f"{package}.{name}"] = ModuleType(f"{package}.{name}")
    module.__file__, module.__package__ = str(file), package
    line, found = 1, []
    try:
        source = file.read_bytes()
        exec(compile(source, file, "exec"), vars(module))
        for function in dict.fromkeys(filter(inspect.isfunction, vars(module).values())):
            if hasattr(function, _DECLARED) and function.__module__ == module.__name__:
                line = inspect.unwrap(function).__code__.co_firstlineno
                runner = PythonRunner(function, hashlib.sha256(source).hexdigest(), threads)
                derived = {"name": function.__name__, "description": inspect.getdoc(function)}
                declared = derived | {"parameters": runner.schema()} | getattr(function, _DECLARED)
                origin = Origin(name, {(): line})
                found.append((parse(ToolSpec, declared, origin), origin, runner))
    except WorkspaceError:
        raise
    except (Exception, SystemExit) as error:  # noqa: BLE001 - a workspace's code may raise anything
        inside = [frame.lineno for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(file)]
        line = (inside[-1] if inside else getattr(error, "lineno", None)) or line
        message = f"{type(error).__name__}: {str(error).partition(chr(10))[0]}"
        fix = "Install that package beside Tongshi." if isinstance(error, ImportError) else "Correct this line."
        raise WorkspaceError([Problem(name, line, message, fix)]) from None
    return found
