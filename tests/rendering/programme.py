"""A small screening programme, with patients, visits, two clinics and four lesion types."""

from dataclasses import replace
from functools import cache
from unittest.mock import patch

import cv2
import numpy as np

import exudask
from exudask.lesion_types import LESION_TYPES
from exudask.methods.base import Method
from exudask.models.model import Calibration
from exudask.rendering.pictures import encode
from tests.support import PROBE, jpeg, picture, put, screen

MODEL = replace(
    PROBE, method="fourfold", lesion_types=LESION_TYPES, referral=Calibration(1.0, 0.0, 0.5)
)
LONG_ID = "3f2504e0-4f89-11d3-9a0c-0305e82c3301"


@cache
def screened_programme(root):
    """`bleeding.jpg` is referred without exudates. `miss.jpg` is labelled against its result."""
    blurred = encode(cv2.GaussianBlur(picture(3, 0)[0], (0, 0), 9), ".jpg")
    photos = {
        "south/bleeding.jpg": (jpeg(1, 0, blue=True), "P1,R,2026-06-01"),
        "south/broken.jpg": (jpeg(2)[:9000], "P1,L,2026-06-01"),
        "south/earlier.jpg": (jpeg(1, 0), "P1,R,2025-06-01"),
        "south/blurred.jpg": (blurred, "P1,L,2024-06-01"),
        "south/copy.jpg": (jpeg(0, 5), "P2,L,2026-06-01"),
        "south/of-a-patient-with-a-long-id.jpg": (jpeg(2), f"{LONG_ID},L,2026-06-01"),
        "north/c.jpg": (jpeg(0, 5), "P10,L,2026-06-02"),
        "north/miss.jpg": (jpeg(3, 0), "P16,R,2026-06-02"),
    }
    lines = ["path,patient,eye,taken_at,clinic"]
    for name, (content, details) in photos.items():
        put(root / name, content)
        lines.append(f"{name},{details},{name[:5].title()}")
    put(root / "masks/c.png", encode(picture(0, 5)[1] * np.uint8(255), ".png"))
    put(root / "labels.csv", b"source,exudates\nmiss.jpg,yes\nearlier.jpg,no\nblurred.jpg,yes\n")
    run = Method.run

    def referring_blue(method, frame):
        is_blue = (frame[..., 2].astype(int) - frame[..., 0] > 100).any()
        return replace(run(method, frame), referral_evidence=9.0 if is_blue else -3.0)

    with patch.object(Method, "run", referring_blue):
        screen(put(root / "paths.csv", "\n".join(lines).encode()), root / "s.zarr", model=MODEL)
    exudask.ingest(None, root / "s.zarr", masks=root / "masks", labels=root / "labels.csv")
    return root / "s.zarr"
