"""`predict`: a stack of photographs in, a lazy Dataset out, with no store."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
import xarray as xr

from exudask.errors import UsageError
from exudask.methods.registry import load_method
from exudask.models.model import Model
from exudask.screening.lazy_results import lazy_results


def predict(
    photos: Any,
    *,
    method: str | None = None,
    model: Model | str | Path | None = None,
    settings: Mapping[str, Any] | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
) -> xr.Dataset:
    """Judge (image, y, x, 3) uint8 RGB photographs: a dask, NumPy, zarr or xarray array.

    The result has `frame`, `probability`, `mask` and the results' columns, as `Study.to_xarray`
    gives them. Compute all that you need in one call, since each runs the method again.
    `columns` are for a model that was calibrated by one: a value, or one for each photograph.

    >>> found = exudask.predict(dask.array.from_zarr("photos.zarr"))
    >>> found[["status", "score", "mask"]].to_zarr("found.zarr")
    """
    names = None
    if isinstance(photos, xr.DataArray):
        names, photos = photos.indexes.get(photos.dims[0]) if photos.ndim else None, photos.data
    if not hasattr(photos, "dtype"):
        if len({np.shape(photo) for photo in photos}) > 1:
            raise UsageError("The photographs differ in size: give each to `detect`.")
        photos = np.asarray(photos)
    shape = photos.shape
    if photos.dtype != np.uint8 or shape[3:] != (3,) or not all(n > 0 for n in shape[1:]):
        raise UsageError(
            f"predict takes (image, y, x, 3) uint8 RGB pixels, not {photos.dtype} {shape}."
        )
    if np.isnan(shape[0]):
        raise UsageError("The stack's length is unknown: call its compute_chunk_sizes() first.")
    if not isinstance(photos, da.Array):
        # A zarr array keeps its chunks' length, so that each is read once.
        photos = da.from_array(photos, (getattr(photos, "chunks", [1])[0], -1, -1, -1))
    detector = load_method(method, model, settings)
    given = {name.strip().lower(): values for name, values in (columns or {}).items()}
    sizes = {"height": shape[1], "width": shape[2]}
    groups = np.asarray((sizes | given).get(detector.model.calibrated_by or "", ""), str)
    if groups.shape not in ((), shape[:1]):
        raise UsageError(f"A column has {groups.size} values, for {shape[0]} photographs.")
    return lazy_results(photos, detector, np.broadcast_to(groups, shape[:1]), names)
