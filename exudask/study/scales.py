"""How much retina a pixel covers: from a user's table, from DICOM, or else from the disc."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from unicodedata import normalize

#: The mean diameter of an adult's optic disc.
DISC_MM = 1.8
# What a given scale may make of the disc's diameter, and of the width of the field of view.
_DISCS_MM, _FIELDS_MM = (1.1, 2.7), (4, 35)

_MICRONS = "(?:[μu]m|microns?|micromet(?:re|er)s?|μ)"
_MM = "(?:mm|millimet(?:re|er)s?)"
_UNIT, _PIXEL = f"(?:{_MICRONS}|{_MM})", "(?:pixels?|pix|px)"
_PER_PIXEL = f"{_UNIT}(?:per)?{_PIXEL}"
_PIXELS_PER_MM = f"{_PIXEL}(?:per)?{_MM}"
_NAME = (
    f"(?:image)?(?:scale|resolution)?(?:in)?(?:{_PER_PIXEL}|{_PIXELS_PER_MM})|mpp|microns"
    f"|{_PIXEL}(?:size|spacing|pitch|scale)(?:in)?(?:{_PER_PIXEL}|{_UNIT})?|scale{_UNIT}"
)
_NUMBER = r"(\d*[.,]?\d+(?:e[-+]?\d+)?)"
# DICOM's Pixel Spacing holds the number twice.
_CELL = rf"{_NUMBER}(?:[\\x×]\1)?({_UNIT}(?:(?:/|per){_PIXEL})?|{_PIXEL}(?:/|per){_MM})?"
_EMPTY = {"", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "unknown"}


@dataclass(frozen=True)
class Scale:
    """`source` is table, dicom or disc, or empty with no scale. `doubts` are scales passed over."""

    mm_per_pixel: float | None
    source: str
    doubts: tuple[str, ...]


def scale_columns(names: Iterable[str]) -> list[str]:
    """Those that give a scale, such as `mm_per_pixel` and `Pixel size (µm)`."""
    return [name for name in names if re.fullmatch(_NAME, _letters(name))]


def choose_scale(
    cells: Mapping[str, str], dicom: float | None, disc: float | None, field: float
) -> Scale:
    """The first scale that an eye could have. `cells` are a row's texts in the `scale_columns`.

    `disc` and `field` are diameters in pixels.
    """
    given = [
        ("table", f"{name} {cell!r}", _read(name, cell))
        for name, cell in cells.items()
        if cell.strip().casefold() not in _EMPTY
    ]
    given += [("dicom", f"Pixel Spacing {dicom:g}", dicom)] if dicom else []
    what, pixels, (least, most) = ("disc", disc, _DISCS_MM) if disc else ("view", field, _FIELDS_MM)
    doubts: list[str] = []
    for source, said, scale in given:
        if scale is None:
            doubts.append(f"{said} is not used: it is not a pixel's size")
        elif least <= scale * pixels <= most:
            return Scale(scale, source, tuple(doubts))
        else:
            doubts.append(f"{said} is not used: the {what} would be {scale * pixels:.3g} mm wide")
    if disc:
        return Scale(DISC_MM / disc, "disc", tuple(doubts))
    return Scale(None, "", tuple(doubts))


def _read(name: str, cell: str) -> float | None:
    """Millimetres a pixel. A unit in the cell comes before one in the column's name."""
    parts = re.fullmatch(_CELL, "".join(normalize("NFKC", cell).casefold().split()))
    if not parts or not (number := float(parts[1].replace(",", "."))):
        return None
    unit = _letters(parts[2] or name)
    if re.search(f"{_PIXELS_PER_MM}$", unit):
        return 1 / number
    if re.search(_MM, unit):
        return number
    # With no unit at all, the size tells: no camera's pixel is near 0.2 mm, nor near 0.2 µm.
    return number / 1000 if re.search(f"{_MICRONS}|mpp", unit) or number > 0.2 else number


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", normalize("NFKC", text).casefold())
