"""The one shape of `predict`, `to_xarray` and `export --zarr`. What is not known is NaN."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr
from xarray.backends import BackendArray
from xarray.core import indexing

from exudask.arrays import Array
from exudask.lesion_types import LESION_TYPES
from exudask.version import __version__

type Column = xr.Variable[Any, Any, Any]

_MAP = ("image", "lesion_type", "y", "x")
#: Each picture's dimensions and meaning.
PICTURES = {
    "frame": (("image", "y", "x", "rgb"), "the field of view, scaled to a square"),
    "probability": (_MAP, "0 to 1; NaN unless judged for this type"),
    "mask": (_MAP, "1 in a lesion, else 0; NaN unless judged for this type"),
    "truth": (_MAP, "1 in an outlined lesion, else 0; NaN unless outlined"),
}
# A file holds small integers, with a fill value that xarray reads as NaN.
FLAG_ENCODING = {"dtype": "int8", "_FillValue": -1}
_COUNT_ENCODING = {"dtype": "int64", "_FillValue": np.iinfo(np.int64).min}
_TIME_ENCODING = _COUNT_ENCODING | {"units": "milliseconds since 1970-01-01"}


def labelled_dataset(
    pictures: Mapping[Any, Any],
    columns: Mapping[str, Column],
    names: Sequence[Any] | None,
    described: Mapping[str, Any],
) -> xr.Dataset:
    """`pictures` are some of `PICTURES`, and `columns` come from `column_variable`."""
    variables: dict[str, Column] = {}
    for name, stack in pictures.items():
        dimensions, meaning = PICTURES[name]
        encoding = FLAG_ENCODING if name in ("mask", "truth") else {}
        variables[name] = xr.Variable(dimensions, stack, {"long_name": meaning}, dict(encoding))
    taken = {*PICTURES, *_MAP, "rgb"}
    variables |= {f"given_{name}" if name in taken else name: columns[name] for name in columns}
    labels = {"lesion_type": LESION_TYPES, "rgb": ("red", "green", "blue")}
    coordinates: dict[str, Any] = {name: np.array(each, object) for name, each in labels.items()}
    coordinates |= {} if names is None else {"image": pd.Index(names, name="image")}
    return xr.Dataset(variables, coordinates, {"exudask": __version__, **described})


def column_variable(values: Any, kind: Any) -> Column:
    """`values` are the `column_values` of a column of the pandas dtype `kind`, lazy or not."""
    encoding = {"b": FLAG_ENCODING, "i": _COUNT_ENCODING, "M": _TIME_ENCODING}.get(kind.kind, {})
    zone = {"time_zone": "UTC"} if getattr(kind, "tz", None) else {}
    return xr.Variable("image", values, zone, dict(encoding))


def column_type(kind: Any) -> np.dtype[Any]:
    """NumPy's integers and truth values cannot be empty, so they become floats."""
    return np.dtype({"b": "f4", "i": "f8", "f": "f8", "M": "M8[ms]"}.get(kind.kind, "T"))


def column_values(column: pd.Series) -> Array:
    wanted = column_type(column.dtype)
    if wanted.kind == "M":
        return np.asarray(column.dt.tz_localize(None), wanted)
    if wanted.kind == "f":
        return np.asarray(column.to_numpy(wanted, na_value=np.nan))
    return np.asarray(column.to_numpy(object, na_value=""), wanted)


def unread_column(read: Callable[[], pd.Series], kind: Any, length: int) -> Column:
    """Read on first use, in this process, as a variable of `xarray.open_dataset` is."""
    return column_variable(indexing.LazilyIndexedArray(_Column(read, kind, length)), kind)


class _Column(BackendArray):
    def __init__(self, read: Callable[[], pd.Series], kind: Any, length: int) -> None:
        self._read, self.dtype, self.shape = read, column_type(kind), (length,)

    @cached_property
    def _values(self) -> Array:
        return column_values(self._read())

    def __getitem__(self, key: Any) -> Any:
        support = indexing.IndexingSupport.OUTER_1VECTOR
        return indexing.explicit_indexing_adapter(key, self.shape, support, self._part)

    def _part(self, index: tuple[Any, ...]) -> Array:
        return np.array(self._values[index], self.dtype)
