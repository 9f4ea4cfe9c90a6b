import cv2
import numpy as np

from exudask.lesion_types import LESION_TYPES
from exudask.rendering.overlay import draw_overlay

SIDE = 1200
RESULT = {"status": "ok", "exudates_found": False, "score": 0.4, "dme_grade": None}
RESULT |= {"referral_suggested": True} | dict.fromkeys(("disc_x", "fovea_x", "disc_diameter"))


def drawn(exudates):
    rgb = np.full((SIDE, SIDE, 3), (200, 90, 30), np.uint8)
    masks = dict.fromkeys(LESION_TYPES, np.zeros_like(exudates)) | {"exudates": exudates}
    return (draw_overlay(rgb, SIDE, masks, RESULT) != rgb).any(2)


def test_the_text_keeps_to_the_corners_beside_a_round_field():
    changed = drawn(np.zeros((SIDE, SIDE), bool))
    field = cv2.circle(np.zeros((SIDE, SIDE), np.uint8), (SIDE // 2,) * 2, SIDE // 2, 1, -1) > 0
    assert changed[:20].any() and changed[-20:].any() and not changed[field].any()


def test_the_text_hides_no_lesion_where_there_is_no_surround():
    lesions = np.zeros((SIDE, SIDE), bool)
    lesions[5:25, 20:60] = lesions[-25:-5, 20:60] = True
    assert drawn(np.zeros_like(lesions))[lesions].all()
    assert not drawn(lesions)[lesions].any()
