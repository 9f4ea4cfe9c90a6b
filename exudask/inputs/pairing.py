"""Pairing the names in a table, or of mask files, with photographs."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter

from exudask.inputs.formats import without_picture_extension
from exudask.inputs.locations import plain_path

Parts = tuple[str, ...]
#: Greater is more specific: components matched, how fully the last is spelt, the same case.
Fit = tuple[int, int, bool]

_MASK_SUFFIX = re.compile(
    r"[-_. ](ex|(hard[-_ ]?)?exudates?|masks?|gt|labels?|seg|segmentation|annotations?)$", re.I
)
_MASK_FOLDER = re.compile(r"mask|exudate|truth|label|annotation|outline|^(ex|gt)$", re.I)
_OTHER_LESIONS = re.compile(r"soft|cotton|dis[ck]\b|h(a?)emorrhage|aneurysm|vessel", re.I)
_NO_FIT: Fit = (0, 0, False)
_BY_ID: Fit = (2**31, 0, True)


@dataclass(frozen=True)
class Matches:
    """Where each name went, by its index: to one photo_id, to several, or to none."""

    paired: dict[int, str] = field(default_factory=dict)
    ambiguous: dict[int, list[str]] = field(default_factory=dict)
    unmatched: list[int] = field(default_factory=list)


def match_names(
    names: Sequence[str], photos: Mapping[str, Sequence[str]], *, masks: bool = False
) -> Matches:
    """Pair each name with the photograph that it fits most specifically.

    `photos` maps a photo_id to the names that it goes by. With `masks`, `names` are the sources of
    mask files. Several names may be paired with one photograph.
    """
    readings = {name: list(_mask_readings(name)) if masks else [name] for name in names}
    wanted = {_parts(each)[-1].casefold() for several in readings.values() for each in several}
    index = NameIndex(photos, wanted)

    @cache
    def best(name: str) -> list[str]:
        return max(map(index.find, readings[name]), key=itemgetter(0))[1]

    matches = Matches()
    for number, ids in enumerate(map(best, names)):
        if len(ids) == 1:
            matches.paired[number] = ids[0]
        elif ids:
            matches.ambiguous[number] = ids
        else:
            matches.unmatched.append(number)
    return matches


class NameIndex:
    """Photographs by the ends of their names. `wanted` spares it names that nobody will ask for."""

    def __init__(
        self, photos: Mapping[str, Sequence[str]], wanted: Container[str] | None = None
    ) -> None:
        self._photos = photos
        self._ending: dict[Parts, list[tuple[str, Parts, int]]] = defaultdict(list)
        self._whole: dict[Parts, list[tuple[str, Parts, int]]] = defaultdict(list)
        for photo, names in photos.items():
            for *folders, last in map(_parts, filter(None, names)):
                for spelling, fullness in _spellings(last).items():
                    if wanted is not None and spelling.casefold() not in wanted:
                        continue
                    parts = (*folders, spelling)
                    folded, entry = _fold(parts), (photo, parts, fullness)
                    self._whole[folded].append(entry)
                    for start in range(len(parts)):
                        self._ending[folded[start:]].append(entry)

    def find(self, name: str) -> tuple[Fit, list[str]]:
        """How well `name` fits, and the photographs that it fits so well.

        One name must be the end of the other: `b/1.jpg` is never `a/1.jpg`.
        """
        if name in self._photos:
            return _BY_ID, [name]
        parts = _parts(name)
        folded = _fold(parts)
        entries = self._ending.get(folded)
        for start in range(1, len(parts)):
            entries = entries or self._whole.get(folded[start:])
        fits = defaultdict(set)
        for photo, known, fullness in entries or ():
            depth = min(len(parts), len(known))
            fits[depth, fullness, parts[-depth:] == known[-depth:]].add(photo)
        return (max(fits), sorted(fits[max(fits)])) if fits else (_NO_FIT, [])


def _parts(name: str) -> Parts:
    # A leading apostrophe keeps a spreadsheet from reading a cell as a number or a formula.
    path = plain_path(name.strip().removeprefix("'")).replace("\\", "/")
    parts = unicodedata.normalize("NFKC", path).split("/")
    return tuple(part for part in parts if part not in ("", ".", "..")) or ("",)


def _fold(parts: Parts) -> Parts:
    return tuple(map(str.casefold, parts))


def _spellings(name: str) -> dict[str, int]:
    """How a table may spell a file's name, and how fully each spelling does."""
    stem = without_picture_extension(name)
    # Only a bare number loses its zeros: IDRiD_01 and IDRiD_001 are two photographs.
    number = stem.lstrip("0") or "0"
    as_number = {number: 0, f"{number}.0": 0} if stem.isdecimal() else {}
    return {**as_number, stem: 1, name: 2}


def _mask_readings(name: str) -> Iterator[str]:
    """The names that a mask's photograph may have, the most literal first."""
    *folders, last = _parts(name)
    stems = [without_picture_extension(last)]
    while (shorter := _MASK_SUFFIX.sub("", stems[-1])) != stems[-1]:
        stems.append(shorter)
    # The folder that was given, and folders named for masks, have no twin among the photographs.
    starts = [0, 1] + [
        place + 1
        for place, folder in enumerate(folders)
        if _MASK_FOLDER.search(folder) and not _OTHER_LESIONS.search(folder)
    ]
    for start in starts:
        for stem in stems:
            yield "/".join([*folders[start:], stem])
