from dataclasses import dataclass
from typing import Literal

import numpy as np
import pytest

import exudask
from exudask.methods.settings import read_settings
from tests.support import picture


@dataclass(frozen=True)
class Settings:
    # As text, which is what `from __future__ import annotations` makes of them.
    count: "int" = 1  # noqa: UP037
    share: "float" = 0.5  # noqa: UP037
    quick: "bool" = False  # noqa: UP037
    stage: "Literal['fine', 'coarse']" = "fine"  # noqa: UP037


@pytest.mark.parametrize(
    "given",
    [
        {"count": "3", "share": ".25", "quick": "True", "stage": "Coarse"},
        {"count": np.int64(3), "share": np.float32(0.25), "quick": True, "stage": "coarse"},
        {"count": " 3", "share": "2.5e-1", "quick": "true", "stage": "coarse"},
    ],
)
def test_text_and_values_give_the_same_settings(given):
    settings, cut_offs = read_settings("x", Settings, given | {"threshold": "0.3"})
    assert (settings, cut_offs.given) == (Settings(3, 0.25, True, "coarse"), {"threshold": 0.3})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"count": "1.5"}, "count takes int, not '1.5'"),
        ({"stage": "x"}, "one of coarse, fine"),
        ({"threshold": "30"}, "between 0 and 1"),
        ({"threshold": "nan"}, "between 0 and 1"),
        ({"size": 1}, "no setting 'size'; it has: count, .*threshold"),
    ],
)
def test_a_wrong_setting_is_named(given, message):
    with pytest.raises(exudask.UsageError, match=message):
        read_settings("x", Settings, given)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [(lambda p: p[:, ::2], "it must give"), (lambda p: p * 255, "between 0 and 1")],
)
def test_a_map_of_the_wrong_shape_or_range_is_refused(spoil, message):
    class Wrong(exudask.Method):
        name, side = "wrong", 706

        def predict(self, frames):
            return exudask.Prediction(spoil(frames[..., 1] / 255))

    with pytest.raises(exudask.ExudaskError, match=message):
        Wrong(exudask.Model("wrong")).run(picture(0)[0])
