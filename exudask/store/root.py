"""A store's root: whether a place is a store at all, and of which format."""

from msgspec import Struct, ValidationError, convert, to_builtins

from exudask.errors import Damaged, ExudaskError, StorageError, UsageError
from exudask.store.backend import Attributes, Backend

FORMAT_VERSION = 2
LOG = "log"
#: A copy of the log's newest record, which shows where the log must end.
HEAD = "head"


class Root(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """While it is `upgrading`, a store is refused by older releases, but judged as format 1."""

    format: int
    upgrading: bool = False

    @property
    def is_current(self) -> bool:
        return self.format == FORMAT_VERSION and not self.upgrading


def damaged(backend: Backend, what: str) -> Damaged:
    return Damaged(
        f"The store {backend.url} is damaged: {what}. Nothing was changed; "
        "run `exudask status --repair` on it."
    )


def check_store(backend: Backend, *, create: bool = False) -> Root:
    """Make sure that this is a store that we can read. One is created only where nothing is."""
    try:
        attributes = backend.attributes("")
    except ValueError:
        attributes = {}
    match attributes:
        case {"exudask": {"format": int(version)}} if version > FORMAT_VERSION:
            raise ExudaskError(
                f"{backend.url} has the newer store format {version}: upgrade exudask."
            )
        case {"exudask": {"format": 1 | 2} as fields}:
            try:
                return convert(fields, Root)
            except ValidationError:
                pass
    names = backend.children("")
    if attributes is None and not names:
        if not create:
            raise UsageError(f"There is no store at {backend.url}.")
        return _create(backend)
    if LOG in names and any(name.isdecimal() and len(name) == 12 for name in backend.children(LOG)):
        raise damaged(backend, "its zarr.json is missing or garbled")
    raise UsageError(f"{backend.url} is not an exudask store, so it was left as it is.")


def put_root(backend: Backend, *, upgrading: bool) -> None:
    """Attributes that a user gave the root are kept."""
    try:
        others = backend.attributes("") or {}
    except ValueError:
        others = {}
    backend.put_group("", others | _attributes(Root(FORMAT_VERSION, upgrading)))


def _create(backend: Backend) -> Root:
    root = Root(FORMAT_VERSION)
    backend.restrict()
    try:
        backend.require_atomic_creation("", _attributes(root))
    except StorageError:
        if backend.attributes("") is not None and not backend.children(""):
            backend.delete_metadata("")
        raise
    return root


def _attributes(root: Root) -> Attributes:
    return {"exudask": to_builtins(root)}
