"""A method in a package of its own, as a user would write one."""

import exudask


class Bright(exudask.Method):
    name, side = "bright", 512
    peak_pixels = 20

    def predict(self, frames):
        green, blue = frames[..., 1].astype("float32"), frames[..., 2]
        return exudask.Prediction(((green - 1.5 * blue - 27) / 4).clip(0, 1))
