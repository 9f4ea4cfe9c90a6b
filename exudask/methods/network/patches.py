"""Drawing batches of augmented patches from scenes."""

from collections.abc import Sequence

import numpy as np

from exudask.arrays import Array
from exudask.methods.network.augment import distract, paint_plaque, paste, rephotograph, turn
from exudask.methods.network.scenes import Patch, Scene

AT_LESIONS, AT_MISTAKES, AT_HIGHLIGHTS = 0.5, 0.25, 0.08
PASTED, PLAQUES, DISTRACTED = 0.2, 0.025, 0.35


class Sampler:
    """Aims patches at lesions, at the network's latest false alarms, or anywhere."""

    def __init__(self, scenes: Sequence[Scene], rng: np.random.Generator) -> None:
        self.rng = rng
        self.scenes = [scene for scene in scenes if len(scene.lesions) or not scene.guessed]
        # Roots keep a few eyes with very many places from crowding out the rest.
        self.lesions = np.array([len(s.lesions) ** 0.5 / (1 + s.guessed) for s in self.scenes])
        self.mistakes = np.array([len(s.mistakes) ** 0.25 for s in self.scenes])

    def batch(self, count: int, side: int) -> tuple[Array, Array]:
        """Detail (count, side, side, 3), and truth (count, side, side)."""
        patches = [self._patch(side) for _ in range(count)]
        return np.stack([p.values for p in patches]), np.stack([p.truth for p in patches])

    def _patch(self, side: int) -> Patch:
        rng, aim = self.rng, self.rng.random()
        if aim < AT_LESIONS and self.lesions.any():
            patch = self._at_lesion(side)
        elif aim > 1 - AT_MISTAKES and self.mistakes.any():
            scene = self._choose(self.mistakes)
            patch = self._cut(scene, rng.choice(scene.mistakes), side)
        elif rng.random() < AT_HIGHLIGHTS / (1 - AT_LESIONS - AT_MISTAKES):
            scene = self.scenes[rng.integers(len(self.scenes))]
            patch = self._cut(scene, rng.choice(scene.highlights), side)
            patch = patch._replace(values=patch.values * rng.uniform(0.8, 1.8))
        else:
            scene = self.scenes[rng.integers(len(self.scenes))]
            patch = self._cut(scene, rng.uniform(0.1, 0.9, 2) * len(scene.truth), side)
        if rng.random() < PASTED and self.lesions.any():
            # Magnified lesions stand in for plaques, which few photographs show.
            zoom = rng.uniform(1.3, 3) if rng.random() < 0.25 else 1.0
            patch = paste(patch, self._at_lesion(side, zoom), rng)
        if rng.random() < PLAQUES:
            patch = paint_plaque(patch, rng)
        if rng.random() < DISTRACTED:
            patch = distract(patch, rng)
        return rephotograph(patch, rng)

    def _at_lesion(self, side: int, zoom: float = 1.0) -> Patch:
        scene = self._choose(self.lesions if zoom == 1 else self.lesions**3)
        return self._cut(scene, self.rng.choice(scene.lesions), side, zoom)

    def _choose(self, weights: Array) -> Scene:
        return self.scenes[self.rng.choice(len(weights), p=weights / weights.sum())]

    def _cut(self, scene: Scene, place: Array, side: int, zoom: float = 1.0) -> Patch:
        centre = place + self.rng.uniform(-0.3, 0.3, 2) * side / zoom
        return scene.cut(centre, side, turn(self.rng, zoom))
