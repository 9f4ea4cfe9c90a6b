"""The four features of Sopharak, Uyyanonvara and Barman, Sensors 9(3), 2009, as a lazy graph."""

from dataclasses import dataclass
from functools import partial
from typing import Literal

import dask.array as da
import numpy as np

from exudask.arrays import Array
from exudask.features import colour, local
from exudask.features.morphology import dilate_by_disc
from exudask.features.stack import per_image
from exudask.retina.background import fill_surround, flatten
from exudask.retina.entropy_disc import entropy_disc
from exudask.retina.frame import in_field
from exudask.retina.hough_disc import hough_disc_mask

#: A frame of this side shows about as many pixels of retina as the paper's photographs have.
SIDE = 768
_DEVIATION_WINDOW = 15
_COUNT_WINDOW = 17
_DISC_MARGIN = 11
_VESSEL_MARGIN = 3
# In grey levels a pixel:
_EDGE = 4
# In standard deviations of the stretched colours:
_GREEN_VESSEL = 1
_RED_VESSEL = 0.25
_SOFT = 4


@dataclass(frozen=True)
class EdgeSettings:
    """The paper's form is `colours="raw"`, `disc="entropy"` and `vessels="red"`."""

    colours: Literal["flattened", "raw"] = "flattened"
    disc: Literal["hough", "entropy"] = "hough"
    vessels: Literal["green", "red"] = "green"


@dataclass(frozen=True)
class EdgeFeatures:
    """Every stage, each a lazy (image, y, x) stack; `rgb` and `stretched` have a colour axis."""

    rgb: da.Array
    intensity: da.Array
    equalised: da.Array
    deviation: da.Array
    hue: da.Array
    disc: da.Array
    #: The field of view without the disc.
    searched: da.Array
    edges: da.Array
    stretched: da.Array
    vessels: da.Array
    soft_exudates: da.Array
    kept_edges: da.Array
    edge_count: da.Array

    @property
    def planes(self) -> da.Array:
        """The four features, (image, feature, y, x) float32. The edge count is the last."""
        four = self.equalised, self.deviation, self.hue, self.edge_count
        return per_image(_together, *four, dtype=np.float32, shape=(4, *self.hue.shape[1:]))


def edge_features(frames: da.Array, settings: EdgeSettings) -> EdgeFeatures:
    """Build the graph for (image, 768, 768, 3) frames, chunked along `image` only."""
    prepare = flatten if settings.colours == "flattened" else fill_surround
    rgb = per_image(prepare, frames, dtype=np.uint8, shape=frames.shape[1:])
    intensity = local.local_median(per_image(colour.intensity, rgb, dtype=np.uint8), 3)
    equalised = per_image(colour.clahe, intensity, dtype=np.uint8)
    field = in_field(frames)
    if settings.disc == "hough":
        disc = per_image(hough_disc_mask, frames, dtype=bool)
    else:
        disc = _widen(per_image(entropy_disc, equalised, field, dtype=bool), _DISC_MARGIN)
    searched = field & ~disc

    stretched = per_image(
        colour.decorrelation_stretch, rgb, searched, dtype=np.float32, shape=frames.shape[1:]
    )
    red, green = stretched[..., 0], stretched[..., 1]
    if settings.vessels == "green":
        blood = green < -_GREEN_VESSEL
    else:  # The red band follows the lighting far more than it does the vessels.
        blood = red > local.local_mean(red, 2 * _COUNT_WINDOW + 1) + _RED_VESSEL
    vessels = _widen(blood, _VESSEL_MARGIN)
    soft_exudates = red > _SOFT
    edges = local.sobel_magnitude(equalised) > _EDGE
    kept_edges = (edges & ~vessels | soft_exudates) & searched
    return EdgeFeatures(
        rgb=rgb,
        intensity=intensity,
        equalised=equalised,
        deviation=local.local_std(equalised, _DEVIATION_WINDOW),
        hue=per_image(colour.hue, rgb, dtype=np.float32),
        disc=disc,
        searched=searched,
        edges=edges,
        stretched=stretched,
        vessels=vessels,
        soft_exudates=soft_exudates,
        kept_edges=kept_edges,
        edge_count=da.rint(local.local_mean(kept_edges, _COUNT_WINDOW) * _COUNT_WINDOW**2),
    )


def _together(*planes: Array) -> Array:
    return np.stack(planes, dtype=np.float32)


def _widen(masks: da.Array, radius: int) -> da.Array:
    dilate = partial(dilate_by_disc, radius=radius)
    return per_image(dilate, masks.astype(np.uint8), dtype=bool)
