import numpy as np

from exudask.retina.frame import frame_file, frame_photo
from exudask.retina.landmarks import find_landmarks
from exudask.retina.quality import measure_quality


def judged(photo, side=640):
    """The quality of a file's bytes, or of an array of any type."""
    if isinstance(photo, bytes):
        frame, transform = frame_file(photo, side)
    else:
        frame, transform = frame_photo(np.clip(photo, 0, 255).astype(np.uint8), side)
    return measure_quality(frame, transform, find_landmarks(frame))
