"""A user's function of one photograph: what it is given, and whether it is still the same."""

import dis
import inspect
from collections.abc import Callable
from functools import partial
from types import CodeType, FunctionType, ModuleType
from typing import Any

from dask.tokenize import tokenize

from exudask.errors import UsageError

#: What a function can ask for, by its parameters' names. The last three are results of a run.
INPUTS = ("photo", "frame", "transform", "probability", "mask", "row")
OF_A_RUN = frozenset(INPUTS[3:])


def inputs_of(function: Callable[..., object]) -> tuple[str, ...]:
    """Its parameters that are `INPUTS`. None at all means that it takes the photograph alone."""
    if not callable(function):
        raise UsageError(f"measure takes a function, not {function!r}.")
    try:
        signature = inspect.signature(function)
    except ValueError:  # A compiled function.
        return ()
    named = tuple(name for name in signature.parameters if name in INPUTS)
    try:
        signature.bind(*[None] * (not named), **dict.fromkeys(named))
    except TypeError as error:
        raise UsageError(
            f"A measure's parameters are among {', '.join(INPUTS)}: {error}."
        ) from None
    return named


def fingerprint(function: Callable[..., object]) -> str:
    """A hash of its code, of the values that it uses, and of the functions of its own module.

    Dask's own would change with a notebook's kernel, and not with an imported function's body.
    """
    return str(tokenize(_described(function, None, set())))


def _described(thing: Any, module: str | None, seen: set[int]) -> object:
    describe = partial(_described, module=module, seen=seen)
    match thing:
        case partial():
            return list(map(describe, (thing.func, thing.args, thing.keywords)))
        case tuple() | list():
            return list(map(describe, thing))
        case dict():
            return list(map(describe, thing.items()))
        case frozenset() | set():
            return sorted(map(repr, thing))
        case CodeType():
            return thing.co_code, thing.co_names, describe(thing.co_consts)
        case FunctionType() if module in (None, thing.__module__) and id(thing) not in seen:
            seen.add(id(thing))
            scope = thing.__globals__
            used = [scope[name] for name in _names(thing.__code__) if name in scope]
            used += [cell.cell_contents for cell in thing.__closure__ or ()]
            parts = [thing.__code__, thing.__defaults__, thing.__kwdefaults__, used]
            return _described(parts, thing.__module__, seen)
        case FunctionType() | ModuleType() | type():
            return thing.__name__
    return thing


def _names(code: CodeType) -> list[str]:
    inner = (each for each in code.co_consts if isinstance(each, CodeType))
    own = (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    return [*own, *(name for each in inner for name in _names(each))]
