"""Walking a folder for its photographs."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from exudask.inputs import formats, locations, zarr_listing
from exudask.inputs.folders import Entry, list_folder
from exudask.inputs.found import Found, found
from exudask.inputs.locations import Facts

OUTPUT_MARKER = ".exudask-output"

_LITTER = re.compile(
    r"\._.*|~\$.*|(eh)?thumbs\.db|desktop\.ini|dicomdir|icon\r|__macosx|@eadir|[#@]recycle"
    r"|\$recycle\.bin|system volume information|lost\+found|\.(git|svn|snapshots?|zfs|thumbnails"
    r"|ipynb_checkpoints|appledouble|spotlight-v100|fseventsd|trash(es|-\d+)?)",
    re.IGNORECASE | re.DOTALL,
)
_UNFINISHED = (".part", ".partial", ".filepart", ".crdownload")
_ARCHIVES = (".zip", ".7z", ".rar", ".tar", ".gz", ".tgz")
_SIDECARS = (".json", ".xml", ".txt", ".csv", ".pdf", ".html", ".md5")


class Walk:
    """The photographs below `root`, in order of name; with `pattern`, only where that matches.

    `pattern` is a glob's components. All that lies below a matching folder matches too.
    """

    def __init__(
        self,
        root: str,
        exclude: Sequence[str],
        passed_over: Counter[str],
        pattern: Sequence[str] = (),
        *,
        read_exports: bool = False,
    ) -> None:
        self.root = locations.canonical_folder(root)
        self.name = locations.folder_name(root)
        self.exclude = exclude
        self.passed_over = passed_over
        self.pattern = pattern
        self.read_exports = read_exports
        self.visited: set[str] = set()

    def __iter__(self) -> Iterator[Found]:
        return self._folder(self.root, self.name, self._with_empty_stars({0}))

    def _folder(self, folder: str, source: str, places: set[int]) -> Iterator[Found]:
        if folder in self.visited:
            self.passed_over["repeated folders"] += 1
            return
        self.visited.add(folder)
        try:
            excluded = any(_is_within(folder, other) for other in self.exclude)
            entries = {} if excluded else list_folder(folder)
        except OSError as error:
            problem = f"this folder cannot be listed: {locations.why_unreadable(error)}"
            yield found(folder, source, self.root, problem)
            return
        is_zarr = any(name in entries for name in zarr_listing.METADATA)
        if excluded or (is_zarr if self.read_exports else OUTPUT_MARKER in entries):
            self.passed_over["stores and exports"] += 1
            return
        if is_zarr:
            if len(self.pattern) in places:
                yield from zarr_listing.images_met(folder, source, self.passed_over)
            return
        for key in sorted(entries):
            name = key.removesuffix("/")
            if not (reached := self._advance(places, name)):
                continue
            matches = len(self.pattern) in reached
            if _LITTER.fullmatch(name):
                self.passed_over["system files"] += 1
                continue
            address, entry = locations.join(folder, key), entries.pop(key)
            facts = _facts(address, entry)
            if isinstance(facts, Facts) and facts.kind == "folder":
                if isinstance(entry, os.DirEntry) and entry.is_symlink():
                    address = locations.canonical_folder(address)
                    if self._leads_back(address, folder):
                        self.passed_over["repeated folders"] += 1
                        continue
                yield from self._folder(address, f"{source}/{name}", reached)
            elif matches and (kind := _other_kind(address, name, facts)):
                self.passed_over[kind] += 1
            elif matches:
                yield found(address, f"{source}/{name}", self.root, facts)

    def _leads_back(self, target: str, folder: str) -> bool:
        """Whether a link is a loop, or leads to a folder that the walk meets by its own name."""
        is_loop = _is_within(folder, target) or _is_within(self.root, target)
        return is_loop or (not self.pattern and _is_within(target, self.root))

    def _advance(self, places: set[int], name: str) -> set[int]:
        """How many of the pattern's components can have matched, once `name` is passed."""
        if len(self.pattern) in places or name in ("", "."):
            return places
        reached = set()
        for place in places:
            wanted = self.pattern[place]
            if wanted == "**":
                reached.add(place)
            elif name == wanted or fnmatchcase(name.lower(), wanted.lower()):
                reached.add(place + 1)
        return self._with_empty_stars(reached)

    def _with_empty_stars(self, places: set[int]) -> set[int]:
        for place, wanted in enumerate(self.pattern):
            if wanted == "**" and place in places:
                places.add(place + 1)
        return places


def _is_within(address: str, folder: str) -> bool:
    return address == folder or address.startswith(locations.join(folder, ""))


def _facts(address: str, entry: Entry) -> Facts | str:
    if isinstance(entry, Facts):
        return entry
    try:
        return locations.examine(address) if entry is None else locations.local_facts(entry.stat())
    except OSError as error:
        if entry is not None and entry.is_symlink() and not isinstance(error, PermissionError):
            return "it is a link to nothing"
        return locations.why_unreadable(error)


def _other_kind(address: str, name: str, facts: Facts | str) -> str:
    """What a file is, in the plural, if it is surely no photograph."""
    if formats.has_picture_extension(name):
        return ""
    lowered = name.lower()
    if name.startswith(".") or (isinstance(facts, Facts) and facts.kind == "special"):
        return "system files"
    if lowered.endswith(_UNFINISHED):
        return "unfinished downloads"
    if lowered.endswith(_ARCHIVES):
        return "archives"
    if isinstance(facts, str):
        return ""
    # Looking into a file is cheap on a disk, but a request each on an object store.
    if facts.size == 0 or (lowered.endswith(_SIDECARS) and locations.is_url(address)):
        return "other documents"
    try:
        head = locations.read_head(address, formats.HEAD_BYTES)
    except OSError:
        return ""
    return "" if formats.is_picture(head) else "other documents"
