"""Where jobs may write: never outside the folder asked for, and never over an input."""

import os
import uuid
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NoReturn

from exudask.atomic_files import close_to_others, private_folder, remove_drafts, write_atomically
from exudask.errors import ExudaskError, UsageError
from exudask.inputs.locations import locate
from exudask.inputs.walk import OUTPUT_MARKER
from exudask.models.model import Model

_LONGEST_NAME = 240
_MOST_NAMED = 20


def local_path(path: str | Path) -> Path:
    if "://" in str(path):
        raise UsageError(f"Exports go to a local disk, so {path} cannot take one.")
    resolved = Path(path).expanduser().resolve()
    if any((folder / "zarr.json").exists() for folder in resolved.parents):
        raise UsageError(f"{path} lies inside a zarr store: write it elsewhere.")
    return resolved


def check_folder(path: str | Path, kind: str) -> Path:
    """A folder for one kind of output must be new, empty, or ours from before.

    That keeps every input safe.
    """
    folder = local_path(path)
    marker = folder / OUTPUT_MARKER
    if marker.is_file():
        if (held := marker.read_text().strip()) != kind:
            raise UsageError(f"{path} holds exported {held}: give {kind} a folder of their own.")
    elif folder.is_file() or (folder.is_dir() and any(e.name[0] != "." for e in folder.iterdir())):
        raise UsageError(f"{path} already holds other files: give {kind} a new or empty folder.")
    return folder


def output_folder(path: str | Path, kind: str) -> Path:
    """Claim a folder, and close it to others. The marker keeps it from being read as input."""
    folder = private_folder(check_folder(path, kind))
    close_to_others(folder)
    remove_drafts(folder / OUTPUT_MARKER)
    write_atomically(folder / OUTPUT_MARKER, f"{kind}\n".encode())
    return folder


def refuse(in_the_way: Sequence[str], outcome: str = "Nothing was exported") -> NoReturn:
    shown = [f"  {path}" for path in in_the_way[:_MOST_NAMED]]
    if len(in_the_way) > _MOST_NAMED:
        shown.append(f"  and {len(in_the_way) - _MOST_NAMED:,} more")
    raise UsageError(
        f"{outcome}, since work that is not exudask's would be lost. Move these files, export "
        "elsewhere, or give --overwrite to replace or remove them:\n" + "\n".join(shown)
    )


def name_for(source: str, extension: str) -> str:
    """`<source><extension>` as a path in a folder, whatever it holds. Distinct ones stay so."""
    return "/".join(_safe(part) for part in f"{source}{extension}".split("/"))


def check_inside(folder: Path, path: Path) -> None:
    if not path.resolve().is_relative_to(folder):
        raise ExudaskError(f"A link in {folder} leads out of it, so nothing is written through it.")


def _safe(part: str) -> str:
    if part in ("", ".", ".."):
        return "%2E" * len(part) or "%2F"
    forbidden = '\\\0<>:"|?*' if os.name == "nt" else "\0"
    part = "".join(f"%{ord(letter):02X}" if letter in forbidden else letter for letter in part)
    if len(part.encode()) > _LONGEST_NAME:
        tag = uuid.uuid5(uuid.NAMESPACE_URL, part).hex[:8]
        start = part.encode()[:200].decode(errors="ignore")
        return f"{start}~{tag}{PurePosixPath(part).suffix[:8]}"
    return part


def check_model_path(path: str | Path) -> None:
    """Before a long training: the model may replace an older model, and nothing else."""
    system, location = locate(str(path))
    if system.exists(location) if "://" in str(path) else local_path(path).exists():
        try:
            Model.load(path)
        except ExudaskError:
            raise UsageError(
                f"{path} exists and is not a model, so it is not overwritten."
            ) from None
