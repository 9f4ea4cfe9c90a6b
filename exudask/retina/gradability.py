"""Whether a frame is a colour fundus photograph, good enough to rule exudates out."""

from dataclasses import dataclass

from exudask.arrays import Array
from exudask.retina.appearance import Appearance, appearance
from exudask.retina.frame import Transform

#: The least diameter of the field of view, in the photograph's own pixels.
MIN_DIAMETER = 320


@dataclass(frozen=True)
class Flaw:
    """Why exudates cannot be ruled out. Without `fundus` and `detail`, none can be found either."""

    reason: str
    fundus: bool
    detail: bool = True


def assess(frame: Array, transform: Transform) -> Flaw | None:
    """Judge a (side, side, 3) frame of any side from about 500. None means gradable."""
    look = appearance(frame)
    if look is None or look.spread < 6:
        return Flaw("the picture is blank", fundus=False)
    if reason := _why_no_fundus(look):
        return Flaw(reason, fundus=False)
    if reason := _why_poor(look, transform.side * transform.step):
        # In a gross blur, any pale patch looks like a plaque.
        return Flaw(reason, fundus=True, detail=look.line_focus >= 0.25)
    return None


def _has_vessels(look: Appearance) -> bool:
    """Cameras and eyes differ in colour, but all show long dark lines on an even ground."""
    if look.edginess > 5.5:
        return False
    if look.tree > 3 and look.darkness > 1.3:
        return True
    # Exudates, scars and the sheen of a young eye add light lines. Blood's colour then decides.
    is_blood = look.darkness > 1.25 or (look.darkness > 0.97 and look.redness < 0.6)
    return look.tree > 1 and look.edges < 0.1 and is_blood


def _why_no_fundus(look: Appearance) -> str:
    if look.chroma < 4 or look.hues < 0.03 or (look.hues < 0.1 and look.redness > 0.9):
        return "not in colour: a red-free picture, an angiogram or no fundus at all"
    if look.blue > 0.6 or look.green > 0.6:
        return "not a colour fundus photograph: it is mostly blue or green"
    if _has_vessels(look) and look.redness < 1:
        return ""
    # A fundus whose vessels are lost in haze is still warm, smooth and redder in its darker marks.
    is_smooth = look.edges < 0.1 and look.edginess < 6.5 and look.focus < 1.5
    if is_smooth and look.blue + look.green < 0.15 and look.redness < 0.9:
        return ""
    if look.glare > 0.3 or look.dark > 0.35:
        return "mostly white or black: badly exposed, or not a fundus photograph"
    return "not a colour fundus photograph: it shows no retinal vessels"


def _why_poor(look: Appearance, diameter: float) -> str:
    if diameter < MIN_DIAMETER:
        return (
            f"too small: the retina is {diameter:.0f} pixels across, and {MIN_DIAMETER} are needed"
        )
    if look.coverage < 0.45 or look.reach < 0.35:
        return "too little of the retina is in view"
    if look.dark > 0.35:
        return "too dark to rule exudates out"
    if look.glare > 0.3:
        return "too washed out to rule exudates out"
    if look.line_focus < 0.345 or look.focus < 0.45:
        return "too blurred to rule exudates out"
    if look.lines < 0.015:
        return "too washed out to rule exudates out"
    if not _has_vessels(look):
        return "too few vessels can be seen to rule exudates out"
    return ""
