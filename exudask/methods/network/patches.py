"""Drawing batches of augmented patches from scenes."""

from collections.abc import Sequence

import numpy as np

from exudask.arrays import Array
from exudask.methods.network.ageing import (
    paint_atrophy,
    paint_drusen,
    raise_highlights,
    show_choroid,
)
from exudask.methods.network.cameras import rephotograph, turn
from exudask.methods.network.grafts import paint_lumps, paint_plaque, paste
from exudask.methods.network.lookalikes import distract, light_the_rim
from exudask.methods.network.scenes import Patch, Scene

#: The shares of patches aimed at lesions, false alarms, highlights and the rim, and anywhere.
AIMS = (0.54, 0.21, 0.05, 0.05, 0.15)
#: How the patches aimed at lesions are shared among `LESION_TYPES`.
TYPE_SHARES = np.array([0.37, 0.26, 0.25, 0.12])
PASTED, PLAQUES, LUMPS, DISTRACTED, ATROPHIED, FAIR = 0.17, 0.02, 0.03, 0.25, 0.03, 0.12
#: Of the patches without lesions. Beside lesions, nobody could tell drusen from exudates.
WITH_DRUSEN, HEIGHTENED = 0.35, 0.2


class Sampler:
    """Aims patches at lesions, at the network's latest false alarms, or anywhere."""

    def __init__(self, scenes: Sequence[Scene], rng: np.random.Generator) -> None:
        self.rng = rng
        self.scenes = [scene for scene in scenes if scene.is_usable]
        # Roots keep a few eyes with very many places from crowding out the rest.
        self.lesions = np.array(
            [
                [len(places) ** 0.5 / (4 if scene.guessed else 1) for places in scene.lesions]
                for scene in self.scenes
            ]
        ).T
        self.mistakes = np.array([len(scene.mistakes) ** 0.25 for scene in self.scenes])

    def batch(self, count: int, side: int) -> tuple[Array, Array]:
        """Detail (count, side, side, 3), and truth (count, side, side, type)."""
        patches = [self._patch(side) for _ in range(count)]
        return np.stack([p.values for p in patches]), np.stack([p.truth for p in patches])

    def _patch(self, side: int) -> Patch:
        rng, patch = self.rng, self._aimed(side)
        if rng.random() < PASTED and self.lesions.any():
            # Magnified lesions stand in for plaques and large bleeds, which few photographs show.
            zoom = rng.uniform(1.3, 3) if rng.random() < 0.2 else 1.0
            patch = paste(patch, self._at_lesion(side, zoom), rng)
        for share, paint in ((PLAQUES, paint_plaque), (LUMPS, paint_lumps)):
            if rng.random() < share:
                patch = paint(patch, rng)
        if patch.truth.max() < 0.3:
            if (chance := rng.random()) < WITH_DRUSEN:
                patch = paint_drusen(patch, rng)
            elif chance < WITH_DRUSEN + HEIGHTENED:
                patch = raise_highlights(patch, rng)
        for share, paint in (
            (DISTRACTED, distract),
            (ATROPHIED, paint_atrophy),
            (FAIR, show_choroid),
        ):
            if rng.random() < share:
                patch = paint(patch, rng)
        return rephotograph(patch, rng)

    def _aimed(self, side: int) -> Patch:
        rng = self.rng
        scene = self.scenes[rng.integers(len(self.scenes))]
        match rng.choice(["lesion", "mistake", "highlight", "rim", "anywhere"], p=AIMS):
            case "lesion" if self.lesions.any():
                return self._at_lesion(side)
            case "mistake" if self.mistakes.any():
                scene = self.scenes[self._choose(self.mistakes)]
                return self._cut(scene, rng.choice(scene.mistakes), side)
            case "highlight":
                patch = self._cut(scene, rng.choice(scene.highlights), side)
                if rng.random() < 0.3:
                    patch = paint_atrophy(patch, rng)
                return patch._replace(values=patch.values * rng.uniform(0.8, 1.8))
            case "rim":
                angle = rng.uniform(0, 2 * np.pi)
                place = 0.5 + np.array([0.46 * np.cos(angle), 0.39 * np.sin(angle)])
                return light_the_rim(self._cut(scene, place * len(scene.truth), side), rng)
        return self._cut(scene, rng.uniform(0.1, 0.9, 2) * len(scene.truth), side)

    def _at_lesion(self, side: int, zoom: float = 1.0) -> Patch:
        shares = TYPE_SHARES * self.lesions.any(1)
        if zoom != 1 and shares[:2].any():
            shares[2:] = 0  # A magnified microaneurysm is a haemorrhage.
        kind = self._choose(shares)
        scene = self.scenes[self._choose(self.lesions[kind] ** (1 if zoom == 1 else 3))]
        return self._cut(scene, self.rng.choice(scene.lesions[kind]), side, zoom)

    def _choose(self, weights: Array) -> int:
        return int(self.rng.choice(len(weights), p=weights / weights.sum()))

    def _cut(self, scene: Scene, place: Array, side: int, zoom: float = 1.0) -> Patch:
        centre = place + self.rng.uniform(-0.3, 0.3, 2) * side / zoom
        return scene.cut(centre, side, turn(self.rng, zoom))
