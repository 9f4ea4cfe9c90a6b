"""The photographs in a zarr array, in a group that holds one, or in an OME-Zarr image."""

import hashlib
import math
import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

from exudask.errors import BadPhoto, UsageError
from exudask.inputs import locations
from exudask.inputs.found import Found, found
from exudask.inputs.locations import Facts
from exudask.inputs.pictures import check_pixels
from exudask.inputs.zarr_pixels import UNWRITTEN, Images, image_uri, open_zarr

#: A folder with one of these files is a zarr array or group, of version 3 or 2.
METADATA = ("zarr.json", ".zarray", ".zgroup")
_CHUNK = re.compile(r"(?:c[./])?(\d+)(?:[./]\d+)*")


def is_zarr(address: str) -> bool:
    with suppress(OSError):  # The walk says why a folder cannot be read.
        system, path = locations.locate(address)
        return any(system.isfile(f"{path.rstrip('/')}/{name}") for name in METADATA)
    return False


def named_images(address: str, title: str, passed_over: Counter[str]) -> Iterator[Found]:
    """Check an input that `is_zarr` now, raising `UsageError`, and then stream its images."""
    source, address = locations.folder_name(address), locations.canonical_folder(address)
    try:
        node = open_zarr(address)
        if "exudask" in node.attrs:
            passed_over["stores and exports"] += 1
            return iter(())
        if _multiscales(node):
            return _ome_images(node, address, source, passed_over)
        path, array = _only_stack(node)
        address = locations.join(address, path) if path else address
        return _images(_checked(array), address, source, _names(array, address), passed_over)
    except UsageError as error:
        raise UsageError(f"The input {title} {error}.") from None
    except ValueError, KeyError, TypeError:
        raise UsageError(f"The input {title} has zarr metadata that cannot be read.") from None


def images_met(address: str, source: str, passed_over: Counter[str]) -> Iterator[Found]:
    """Within a folder, an OME-Zarr image is a photograph. Other arrays may be anything."""
    with suppress(ValueError, KeyError, TypeError, FileNotFoundError):
        if _multiscales(node := open_zarr(address)):
            try:
                return _ome_images(node, address, source, passed_over)
            except UsageError as error:
                return iter([found(address, source, address, f"it {error}")])
    passed_over["stores and exports"] += 1
    return iter(())


def _multiscales(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs).get("multiscales")


def _ome_images(
    group: Any, address: str, source: str, passed_over: Counter[str]
) -> Iterator[Found]:
    described = _multiscales(group)[0]
    array = group[path := described["datasets"][0]["path"]]  # The finest level comes first.
    # Before 0.4, axes were plain names, and before 0.3 always these five.
    axes = [a["name"] if isinstance(a, dict) else a for a in described.get("axes", "tczyx")]
    kinds = dict(zip((name.lower()[0] for name in axes), array.shape, strict=True))
    if kinds.get("c") != 3 or kinds.get("z", 1) != 1 or list(kinds)[-2:] != ["y", "x"]:
        raise UsageError(f"is an OME-Zarr image of {kinds}, and a photograph has c = 3 and no z")
    images = _checked(array)
    return _images(images, locations.join(address, path), source, [], passed_over)


def _only_stack(node: Any) -> tuple[str, Any]:
    arrays = {"": node} if hasattr(node, "shape") else dict(sorted(node.arrays()))
    stacks = {name: each for name, each in arrays.items() if each.shape[3:] == (3,)}
    if len(stacks) > 1:
        raise UsageError(f"holds the arrays {', '.join(stacks)}: add one's name to its path")
    if not stacks:
        shapes = ", ".join(f"{name} {each.shape}".strip() for name, each in arrays.items())
        raise UsageError(f"must be an array of (image, y, x, 3), and has {shapes or 'no array'}")
    return stacks.popitem()


def _checked(array: Any) -> Images:
    if array.dtype != "uint8":
        raise UsageError(f"holds {array.dtype}: convert it to uint8 RGB, from 0 to 255")
    images = Images(array)
    try:
        check_pixels(images.width, images.height)
    except BadPhoto:
        raise UsageError(f"has images of {images.width} × {images.height} pixels") from None
    return images


def _names(array: Any, address: str) -> list[str]:
    """The first dimension's coordinate, which xarray keeps beside the array."""
    dimensions = getattr(array.metadata, "dimension_names", None)
    if not (dimension := (dimensions or array.attrs.get("_ARRAY_DIMENSIONS") or [None])[0]):
        return []
    if not is_zarr(beside := locations.join(locations.split(address)[0], dimension)):
        return []
    coordinate = open_zarr(beside)
    if getattr(coordinate, "shape", None) != array.shape[:1]:
        if locations.split(address)[1] == dimension:
            return []
        raise UsageError(f"has {array.shape[0]} images, and not as many names in {dimension}")
    names = coordinate[:].tolist()
    return [name.decode(errors="replace") if type(name) is bytes else str(name) for name in names]


def _images(
    images: Images, address: str, source: str, names: list[str], passed_over: Counter[str]
) -> Iterator[Found]:
    array, root = images.array, locations.to_uri(address)
    per_file = (array.shards or array.chunks)[0] if images.is_stack else math.inf
    written: dict[int, tuple[int, float]] = {}
    for key, facts in _files(address):
        if chunk := _CHUNK.fullmatch(key):
            row = int(chunk[1]) if images.is_stack else 0
            stamp, modified = written.get(row, (0, 0.0))
            digest = hashlib.blake2b(f"{key} {facts.size} {facts.stamp}".encode(), digest_size=8)
            # A sum, since files are listed in no fixed order.
            written[row] = stamp + int.from_bytes(digest.digest()), max(modified, facts.modified)
    for index in range(images.count):
        if (state := written.get(int(index // per_file))) is None:
            passed_over[UNWRITTEN] += 1
            continue
        name = (names[index] if names else "") or f"{index:06d}"
        facts = Facts("file", images.size, str(state[0]), state[1])
        image = found(address, f"{source}/{name}" if images.is_stack else source, address, facts)
        followers = images.sharing_chunks(index).stop - index - 1
        yield replace(image, uri=image_uri(root, index), followers=followers)


def _files(address: str) -> Iterator[tuple[str, Facts]]:
    """All below a folder, by their paths in it."""
    if locations.is_url(address):
        system, path = locations.locate(address)
        for name, details in system.find(path, detail=True).items():
            yield name.removeprefix(path).strip("/"), locations.remote_facts(details)
        return
    for folder, _, names in os.walk(address, onerror=_refuse, followlinks=True):
        for name in filter(_CHUNK.fullmatch, names):
            file = locations.join(folder, name)
            yield file[len(address) + 1 :].replace(os.sep, "/"), locations.examine(file)


def _refuse(error: OSError) -> None:
    """Chunks that cannot be listed must not pass for unwritten ones."""
    raise UsageError(f"Cannot list an array's chunks: {locations.why_unreadable(error)}.")
