"""How well a frame shows the retina."""

from dataclasses import dataclass

from exudask.arrays import Array
from exudask.retina.frame import Transform
from exudask.retina.gradability import assess
from exudask.retina.landmarks import Landmarks

#: The default cut-off: a photograph that scores lower cannot clear an eye.
GOOD_ENOUGH = 0.5


@dataclass(frozen=True)
class Quality:
    """`score` is 0 to 1, and `flaw` names the weakest point, however high the score is.

    Unless it is `usable`, not even a plain lesion in it can be trusted. What is no `fundus`
    photograph is never usable, and may show anything, so no report pictures it.
    """

    score: float
    flaw: str
    usable: bool = True
    fundus: bool = True


def measure_quality(frame: Array, transform: Transform, landmarks: Landmarks) -> Quality:
    """Judge a (side, side, 3) frame of any side from about 500."""
    if flaw := assess(frame, transform):
        return Quality(0.0, flaw.reason, flaw.fundus and flaw.detail, flaw.fundus)
    return Quality(1.0, "no flaw was seen")
