"""A zarr collection in, and a Dataset out, with a cluster and an object store."""

from collections import Counter

import numpy as np
import xarray as xr

import exudask
from tests.support import picture, screen


def test_from_a_collection_to_masks_and_measures(s3, cluster, tmp_path):
    pixels, store = np.stack([picture(0)[0], picture(2, 0)[0]]), tmp_path / "store"
    collection = xr.Dataset({"rgb": (("image", "y", "x", "c"), pixels)}, {"image": [7, 9]})
    layout = {"rgb": {"chunks": (2, 400, 706, 3)}}
    collection.to_zarr(f"{s3.bucket}/in.zarr", consolidated=False, encoding=layout)
    s3.reset()
    assert screen(f"{s3.bucket}/in.zarr", store, scheduler=cluster).screened == 2
    reads = Counter(path for method, path in s3.requests if method == "GET" and "/rgb/c/" in path)
    assert list(reads.values()) == [1, 1]
    assert screen(f"{s3.bucket}/in.zarr", store).known == 2

    exudask.open(store).measure(lambda mask: mask.sum(), "area", scheduler=cluster)
    for _ in range(2):  # The second replaces the first.
        exudask.export(store, zarr=f"{s3.bucket}/out.zarr", scheduler=cluster)
    results = xr.open_zarr(f"{s3.bucket}/out.zarr").sel(lesion_type="exudates")
    assert list(results["image"].values) == ["in.zarr/7", "in.zarr/9"]
    assert results["area"][0] > 0
    assert list(results["mask"].sum(["y", "x"]).values) == list(results["area"].values)
