"""Reading settings, which arrive as text from the command line and as values from Python."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any

import msgspec

from exudask.errors import UsageError


@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class CutOffs:
    """Settings of every method, which change decisions and no findings. None keeps the default."""

    threshold: float | None = None
    referral_threshold: float | None = None
    min_quality: float | None = None

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if not 0 <= value <= 1:
                raise UsageError(f"The setting {name} lies between 0 and 1, unlike {value}.")

    @property
    def given(self) -> dict[str, float]:
        return {name: value for name, value in vars(self).items() if value is not None}


def read_settings[Settings](
    method: str, kind: type[Settings], given: Mapping[str, Any]
) -> tuple[Settings, CutOffs]:
    """`kind` is the method's dataclass."""
    own, shared = ([field.name for field in fields(each)] for each in (kind, CutOffs))  # type: ignore[arg-type]
    if unknown := sorted(given.keys() - {*own, *shared}):
        known = ", ".join(own + shared)
        raise UsageError(f"{method} has no setting {unknown[0]!r}; it has: {known}.")
    cut_offs = {name: value for name, value in given.items() if name not in own}
    settings = {name: value for name, value in given.items() if name in own}
    return _build(kind, settings), _build(CutOffs, cut_offs)


def _build[Settings](kind: type[Settings], given: Mapping[str, Any]) -> Settings:
    described = msgspec.inspect.type_info(kind)
    assert isinstance(described, msgspec.inspect.DataclassType)
    types = {field.name: field.type for field in described.fields}
    values = {name: _spelling(name, value, types[name]) for name, value in given.items()}
    try:
        return msgspec.convert(values, kind, strict=False)
    except msgspec.ValidationError as error:
        if isinstance(error.__cause__, UsageError):
            raise error.__cause__ from None
        problem, _, place = str(error).partition(" - at ")
        name = place.strip("`$.")
        expected = problem.partition(", got")[0].replace("Expected ", "").replace(" | null", "")
        raise UsageError(
            f"The setting {name} takes {expected.strip('`')}, not {given.get(name)!r}."
        ) from None


def _spelling(name: str, value: Any, kind: msgspec.inspect.Type) -> Any:
    """Choices are matched in any case. msgspec takes neither NumPy's numbers nor `.5`."""
    if isinstance(kind, msgspec.inspect.LiteralType):
        choices = {str(choice).lower(): choice for choice in kind.values}
        if str(value).lower() not in choices:
            raise UsageError(f"The setting {name} is one of {', '.join(choices)}, not {value!r}.")
        return choices[str(value).lower()]
    if isinstance(value, list | tuple | None):
        return value
    text = str(value).strip()
    return f"0{text}" if text[:1] == "." and text[1:].isdecimal() else text
