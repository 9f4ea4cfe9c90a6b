"""What the notebooks share: a few photographs to work on, and a way to show pictures.

The photographs are synthetic, unless EXUDASK_DATA names the folder of real ones.
"""

import os
import shutil
import tempfile
from itertools import chain
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import xarray as xr
from PIL import Image

from exudask.api.demo import write_synthetic_photos
from exudask.retina.synthetic import synthetic_photo

DATA = os.environ.get("EXUDASK_DATA")


def workspace():
    return Path(tempfile.mkdtemp(prefix="exudask-"))


def labelled_photos(folder, count):
    """Fill two new folders with photographs, with and without exudates, and with their masks."""
    if not DATA:
        return write_synthetic_photos(folder, count)
    # No bundled model was fitted on HEI-MED, so it can stand for a camera of your own.
    source, photos, masks = Path(DATA, "hei-med"), folder / "photos", folder / "masks"
    kinds = pd.read_csv(source / "labels.csv").groupby("has_exudates")["image"].agg(list)
    photos.mkdir()
    masks.mkdir()
    for number, name in enumerate(list(chain(*zip(*kinds, strict=False)))[:count]):
        mask = (source / "exudates" / name).with_suffix(".png")
        shutil.copyfile(source / "images" / name, photos / f"eye-{number:02d}.jpg")
        shutil.copyfile(mask, masks / f"eye-{number:02d}.png")
    return photos, masks


def labelled_collection(folder, count):
    """The same photographs as one zarr array, with their names along `image`."""
    photos, masks = labelled_photos(folder, count)
    files, collection = sorted(photos.glob("*.jpg")), folder / "photos.zarr"
    pixels = np.stack([Image.open(file) for file in files])
    names = {"image": [file.stem for file in files]}
    dataset = xr.Dataset({"photos": (("image", "y", "x", "rgb"), pixels)}, names)
    dataset.chunk(image=1).to_zarr(collection, consolidated=False)
    return collection, masks


def diseased_eye():
    """One RGB photograph with exudates."""
    if not DATA:
        return synthetic_photo(seed=5, clusters=6)[0]
    return np.asarray(Image.open(Path(DATA, "idrid/segmentation/train/images/IDRiD_13.jpg")))


def show(pictures, columns=4, size=3.2, cmap="gray"):
    """Draw pictures side by side, each under its key."""
    columns = min(columns, len(pictures))
    rows = -(-len(pictures) // columns)
    height, width = next(iter(pictures.values())).shape[:2]
    tall, title_room = size * height / width, 0.35
    figure = plt.figure(figsize=(size * columns, rows * (tall + title_room)))
    top = 1 - title_room / figure.get_figheight()
    figure.subplots_adjust(0, 0, 1, top, wspace=0.03, hspace=title_room / tall)
    for place, (title, picture) in enumerate(pictures.items(), 1):
        step = max(1, len(picture) // round(160 * size))  # More pixels would only be slower.
        axes = figure.add_subplot(rows, columns, place, title=title)
        axes.imshow(picture[::step, ::step], cmap=cmap)
        axes.set_axis_off()
    plt.show()
