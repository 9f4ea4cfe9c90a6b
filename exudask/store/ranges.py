"""Reading parts of a batch's files, with few requests where those are slow."""

from functools import lru_cache

from exudask.store.bucket import Bucket
from exudask.store.disk import Disk

_BLOCK = 2**21


class Ranges:
    """Relies on the files never changing. Make a new one to see them anew. It never tries again."""

    def __init__(self, files: Disk | Bucket, folder: str) -> None:
        self._files, self._folder = files, folder
        self._tails: dict[tuple[str, int], bytes] = {}

    def whole(self, name: str) -> bytes:
        return self._read(name)

    def tail(self, name: str, length: int) -> bytes:
        if (name, length) not in self._tails:
            size = self._files.size(f"{self._folder}/{name}")  # Azure cannot count from the end.
            self._tails[name, length] = self._read(name, max(0, size - length), size)
        return self._tails[name, length]

    def part(self, name: str, start: int, end: int) -> bytes:
        if isinstance(self._files, Disk):
            return self._read(name, start, end)
        return b"".join(
            _block(self, name, first)[max(0, start - first) : end - first]
            for first in range(start - start % _BLOCK, end, _BLOCK)
        )

    def _read(self, name: str, start: int = 0, end: int | None = None) -> bytes:
        return self._files.read(f"{self._folder}/{name}", start, end)


@lru_cache(maxsize=16)
def _block(ranges: Ranges, name: str, start: int) -> bytes:
    return ranges._read(name, start, start + _BLOCK)
