"""What a mask's name says: which lesions it outlines, and what its photograph may be called."""

import re
from collections.abc import Iterator, Sequence

from exudask.inputs.formats import without_picture_extension
from exudask.lesion_types import EXUDATES, HAEMORRHAGES, MICROANEURYSMS, SOFT_EXUDATES

type Parts = tuple[str, ...]

_ABBREVIATIONS = {"ex": EXUDATES, "he": HAEMORRHAGES, "ma": MICROANEURYSMS, "se": SOFT_EXUDATES}
_WORDS = {
    EXUDATES: r"hard[-_ ]?exudates?|(?<!soft)(?<!soft[-_ ])exudates?",
    HAEMORRHAGES: r"ha?emorr?hages?",
    MICROANEURYSMS: r"micro[-_ ]?aneurysms?",
    SOFT_EXUDATES: r"soft[-_ ]?exudates?|cotton[-_ ]?wool(?:[-_ ]?spots?)?",
}
_OTHER_WORDS = (
    r"optic[-_ ]?(dis[ck]|nerve|cup)|vessel|drusen|(?<![a-z])(disc|cup)s?(?![a-z]|[-_ ]?\d)"
)
_PLAIN = r"masks?|gt|labels?|seg|segmentations?|annotations?"
_LESION = "|".join([*_ABBREVIATIONS, *_WORDS.values()])
# _OD is never taken off: a disc's mask then finds no photograph, and a right eye's finds its own.
_SUFFIX = re.compile(rf"[-_. ]({_LESION}|{_PLAIN})$", re.I)
_MASK_FOLDER = re.compile(r"mask|truth|label|annotation|outline|^gt$", re.I)


def photograph_names(mask: Parts) -> Iterator[str]:
    """The names that a mask's photograph may have, the most literal first."""
    *folders, last = mask
    # The folder that was given, and folders named for masks, have no twin among the photographs.
    starts = [0, 1] + [
        place + 1
        for place, folder in enumerate(folders)
        if _MASK_FOLDER.search(folder) or _types_in(folder) - {None}
    ]
    for start in starts:
        for stem in _stems(last):
            yield "/".join([*folders[start:], stem])


def lesion_type(mask: Parts, photograph: Sequence[Parts]) -> str | None:
    """See `pairing.mask_lesion_type`."""
    *folders, last = (part.casefold() for part in mask)
    own = {without_picture_extension(name[-1]).casefold() for name in photograph}
    for stem in _stems(last):
        if without_picture_extension(stem) in own:
            break
        suffix = _SUFFIX.search(stem)
        if named := _types_in(suffix[1]) if suffix else set():
            return named.pop()
        if re.search(r"[-_. ]od$", stem):
            return None
    # A folder OD or MA that the photograph is in too is an eye, or somebody's initials.
    mirrored = {folder.casefold() for name in photograph for folder in name[:-1]}
    for folder in reversed(folders):
        if (named := _types_in(folder)) and not (len(folder) == 2 and folder in mirrored):
            return named.pop() if len(named) == 1 else None
    return EXUDATES


def _stems(name: str) -> list[str]:
    stems = [without_picture_extension(name)]
    while (shorter := _SUFFIX.sub("", stems[-1])) != stems[-1]:
        stems.append(shorter)
    return stems


def _types_in(name: str) -> set[str | None]:
    """The lesion types that a folder or a suffix names. None stands for anything else outlined."""
    name = name.casefold()
    # "3. HE masks" is about haemorrhages, but MA0042 is a patient and SE1 a series.
    bare = re.sub(rf"^\d+\. |{_PLAIN}|[\W_]", "", name)
    named: set[str | None] = {kind for kind, words in _WORDS.items() if re.search(words, name)}
    if bare in ("od", "disk") or re.search(_OTHER_WORDS, name):
        named.add(None)
    return named | ({_ABBREVIATIONS[bare]} if bare in _ABBREVIATIONS else set())
