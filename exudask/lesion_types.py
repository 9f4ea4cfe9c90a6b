"""The kinds of lesion that a method may outline."""

from collections.abc import Sequence

from exudask.errors import UsageError

#: Hard exudates: the default everywhere, and what a column or an export means unless it says so.
EXUDATES = "exudates"
HAEMORRHAGES = "haemorrhages"
MICROANEURYSMS = "microaneurysms"
SOFT_EXUDATES = "soft_exudates"
LESION_TYPES = (EXUDATES, HAEMORRHAGES, MICROANEURYSMS, SOFT_EXUDATES)
#: The table's column that counts each type's lesions.
COUNT_COLUMNS = dict(
    zip(
        LESION_TYPES,
        ("lesions", "haemorrhage_count", "microaneurysm_count", "soft_exudate_count"),
        strict=True,
    )
)
#: A result's column for the level at which each type's mask starts. It is empty for an empty mask.
LEVEL_COLUMNS = {name: f"{name}_level" for name in LESION_TYPES} | {EXUDATES: "mask_level"}


def lesion_type_named(name: str, among: Sequence[str] = LESION_TYPES) -> str:
    """The type that a user means. `among` are those that the method outlines."""
    spelt = name.strip().lower().replace("-", "_").replace(" ", "_").replace("hemo", "haemo")
    if spelt not in LESION_TYPES:
        raise UsageError(f"A lesion type is one of {', '.join(LESION_TYPES)}, not {name!r}.")
    if spelt not in among:
        raise UsageError(f"This run's model outlines {', '.join(among)}, and no {spelt}.")
    return spelt
