"""Refusing a scheduler or worker whose Python or exudask is not the client's.

A function that is pickled whole is bytecode, which can crash another Python. So the check travels
as source text, and a task as bytes that are opened only once the check has passed.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

from exudask.errors import ExudaskError
from exudask.version import __version__

#: How a task ended ("done", "error" or "mismatch"), and its result, its error, or what differs.
type Reply = tuple[str, Any]

_PYTHON = "{}.{}".format(*sys.version_info)
_ON_WORKER = """
import sys

def reply():
    found = "{}.{}".format(*sys.version_info)
    if found != python:
        return "mismatch", ("Python", found)
    try:
        from exudask.version import __version__ as found
    except ImportError:
        found = None
    if found != exudask:
        return "mismatch", ("exudask", found)
    if task is None:
        return "done", None
    from exudask.execution.on_worker import serve

    return serve(task)
"""


def checked(task: bytes | None) -> Callable[[], Reply]:
    """A call that compares a worker's versions with ours, and then runs the pickled task."""
    names = {"python": _PYTHON, "exudask": __version__, "task": task}
    run = "exec(source, scope := dict(names)) or scope['reply']()"
    return partial(eval, run, {"source": _ON_WORKER, "names": names})


def mismatch(who: str, program: str, found: str | None) -> ExudaskError:
    has = f"{program} {found}" if found else f"no {program}"
    ours = _PYTHON if program == "Python" else __version__
    return ExudaskError(f"{who} has {has}, and the client {ours}: install the same on all.")


def require_same_python(who: str, versions: dict[str, Any]) -> None:
    """`versions` is one party's entry in `Client.get_versions()`."""
    found = ".".join(versions["host"]["python"].split(".")[:2])
    if found != _PYTHON:
        raise mismatch(who, "Python", found)
