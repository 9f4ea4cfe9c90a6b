"""Whether a frame is a colour fundus photograph at all."""

from exudask.retina.appearance import Appearance


def has_vessels(look: Appearance) -> bool:
    """Cameras and eyes differ in colour, but all show long dark lines on an even ground."""
    if look.edginess > 5.5:
        return False
    if look.tree > 3 and look.darkness > 1.3:
        return True
    # Exudates, scars and the sheen of a young eye add light lines. Blood's colour then decides.
    is_blood = look.darkness > 1.25 or (look.darkness > 0.97 and look.redness < 0.6)
    return look.tree > 1 and look.edges < 0.1 and is_blood


def why_no_fundus(look: Appearance) -> str:
    if look.chroma < 4 or look.hues < 0.03 or (look.hues < 0.1 and look.redness > 0.9):
        return "not in colour: a red-free picture, an angiogram or no fundus at all"
    if look.blue > 0.6 or look.green > 0.6:
        return "not a colour fundus photograph: it is mostly blue or green"
    if has_vessels(look) and look.redness < 1:
        return ""
    # A fundus whose vessels are lost in haze is still warm, smooth and redder in its darker marks.
    is_smooth = look.edges < 0.1 and look.edginess < 6.5 and look.focus < 1.5
    if is_smooth and look.blue + look.green < 0.15 and look.redness < 0.9:
        return ""
    if look.glare > 0.3 or look.dark > 0.35:
        return "mostly white or black: badly exposed, or not a fundus photograph"
    return "not a colour fundus photograph: it shows no retinal vessels, or glare hides them"
