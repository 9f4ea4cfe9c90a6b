"""What the commands' work costs in plain library calls, in CPU seconds."""

import io
from pathlib import Path

import numpy as np
from numcodecs import Blosc
from PIL import Image

from benchmarks.measuring import cpu_each, python
from exudask.methods.detectors.net import Net
from exudask.methods.network.detail import detail
from exudask.methods.network.inference import retina_rows
from exudask.models.model import bundled
from exudask.models.runtime import run_network
from exudask.rendering.pictures import encode
from exudask.retina.frame import frame_photo

START, DECODE, NETWORK = "import the libraries", "decode the JPEGs", "run the network"
JPEG, PNG_8, PNG_16 = "encode JPEGs", "encode 8-bit PNGs", "encode 16-bit PNGs"
LOSSLESS, MASKS = "compress and write the pixels", "decode the masks"


def decoded(file: Path) -> np.ndarray:
    return np.asarray(Image.open(io.BytesIO(file.read_bytes())))


def start_up() -> float:
    return python("-c", "import cv2, dask, pandas, pyarrow.parquet, zarr").cpu


def floors(photos: list[Path], masks: list[Path], folder: Path) -> dict[str, float]:
    """Seconds a photograph. The PNGs are empty ones of its size."""
    pictures, codec = list(map(decoded, photos)), Blosc("lz4", shuffle=Blosc.BITSHUFFLE)
    frames = [frame_photo(rgb, Net.side)[0] for rgb in pictures]
    details = [detail(frame, retina_rows(frame))[None] for frame in frames]

    def store(rgb: np.ndarray) -> None:
        (folder / "pixels").write_bytes(codec.encode(np.moveaxis(rgb, 2, 0).copy()))

    seconds = {
        DECODE: cpu_each(lambda file: Image.open(file).load(), photos),
        NETWORK: cpu_each(lambda inputs: run_network(bundled("net"), inputs), details),
        JPEG: cpu_each(lambda rgb: encode(rgb, ".jpg"), pictures),
        PNG_8: cpu_each(lambda rgb: encode(np.zeros(rgb.shape[:2], "u1"), ".png"), pictures),
        PNG_16: cpu_each(lambda rgb: encode(np.zeros(rgb.shape[:2], "u2"), ".png"), pictures),
        LOSSLESS: cpu_each(store, pictures),
    }
    return seconds | ({MASKS: cpu_each(decoded, masks)} if masks else {})
