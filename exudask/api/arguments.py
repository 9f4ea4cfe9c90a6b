"""Arguments that jobs take singly or in lists."""

from collections.abc import Iterable
from pathlib import Path

type Paths = str | Path | Iterable[str | Path]


def as_list(paths: Paths | None) -> list[str]:
    return [str(paths)] if isinstance(paths, str | Path) else [str(path) for path in paths or ()]
