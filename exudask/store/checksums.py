"""A struct as a group's attributes, with a checksum."""

import json
import zlib

import msgspec

from exudask.store.backend import Attributes, Backend

_CHECKSUM = "crc32"


def with_checksum(struct: msgspec.Struct) -> Attributes:
    attributes: Attributes = msgspec.to_builtins(struct, enc_hook=lambda scalar: scalar.item())
    return attributes | {_CHECKSUM: _checksum(attributes)}


def checked[Kind](attributes: Attributes, kind: type[Kind]) -> Kind:
    """The struct, or `ValueError`.

    Format 1 has no checksums. A `kind` forbids unknown fields, so a garbled one is not taken for
    none.
    """
    fields = {name: value for name, value in attributes.items() if name != _CHECKSUM}
    if _CHECKSUM in attributes and attributes[_CHECKSUM] != _checksum(fields):
        raise ValueError("The checksum is wrong.")
    return msgspec.convert(fields, kind)


def load[Kind](backend: Backend, path: str, kind: type[Kind]) -> Kind | None:
    """A group's struct: None if it has no attributes, and `ValueError` if they are damaged."""
    attributes = backend.attributes(path)
    return checked(attributes, kind) if attributes else None


def salvage[Kind](backend: Backend, path: str, kind: type[Kind]) -> Kind | None:
    """A group's struct, or None if it is missing or damaged."""
    try:
        return load(backend, path, kind)
    except ValueError:
        return None


def _checksum(attributes: Attributes) -> int:
    return zlib.crc32(json.dumps(attributes).encode())
