"""A quick detector for tests of the machinery. It misbehaves on photographs with a blue patch."""

import os
import signal
import time
from dataclasses import dataclass

import cv2
import numpy as np

from exudask.methods.abilities import DescribingMethod
from exudask.methods.base import Prediction
from exudask.retina.frame import in_field


@dataclass(frozen=True)
class Settings:
    on_blue: str = "nothing"
    on_all: str = "nothing"
    pause: float = 0.0


class Probe(DescribingMethod):
    name = "probe"
    side = 512
    peak_pixels = 32
    settings_type = Settings
    feature_names = ("red", "green")

    def predict(self, frames):
        meta = np.empty((0, 0, 0), np.float32)
        return Prediction(frames.map_blocks(self._block, drop_axis=3, dtype=np.float32, meta=meta))

    def describe(self, frame):
        return frame[in_field(frame)][:, :2].mean(0)

    def _block(self, frames):
        frame = frames[0]
        blue = (frame[..., 2].astype(int) - frame[..., 0] > 100).sum() > 20
        action = self.settings.on_blue if blue else self.settings.on_all
        if action == "raise" or os.environ.get("PROBE_BROKEN"):
            raise ValueError("probe")
        if action == "crash":
            os.kill(os.getpid(), signal.SIGKILL)
        time.sleep(3600 if action == "hang" else self.settings.pause)
        # Painted exudates are small, bright, and far yellower than the disc.
        lift = frame.astype(np.float32) - cv2.medianBlur(frame, 21)
        yellow = np.minimum(lift[..., 1], 2 * (lift[..., 1] - lift[..., 2]))
        inside = cv2.erode(in_field(frame).view(np.uint8), np.ones((25, 25), np.uint8))
        return (np.clip((yellow - 22) / 20, 0, 1) * inside)[None]


METHOD = Probe
