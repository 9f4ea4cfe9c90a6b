"""Pairing the names in a table, or of mask files, with photographs."""

import unicodedata
from collections import defaultdict
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from operator import itemgetter

from exudask.inputs.formats import without_picture_extension
from exudask.inputs.locations import plain_path
from exudask.inputs.mask_names import Parts, lesion_type, photograph_names

#: Greater is more specific: components matched, how fully the last is spelt, the same case.
Fit = tuple[int, int, bool]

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
    readings = {name: list(photograph_names(_parts(name))) if masks else [name] for name in names}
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


def mask_lesion_type(mask: str, photograph: Sequence[str] = ()) -> str | None:
    """The lesion type that a mask's source tells: by its suffix, else its folder, else exudates.

    None is a mask of something else, such as the disc, or of several types. Give the names of the
    `photograph` that it was paired with, since what is part of those tells nothing.

    >>> mask_lesion_type("masks/IDRiD_01_HE.tif"), mask_lesion_type("masks/IDRiD_01_OD.tif")
    ('haemorrhages', None)
    >>> mask_lesion_type("masks/P7_OD.png", ["photos/P7_OD.jpg"])
    'exudates'
    """
    return lesion_type(_parts(mask), list(map(_parts, photograph)))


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
