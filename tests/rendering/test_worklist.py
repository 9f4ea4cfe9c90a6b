import numpy as np
import pandas as pd
import pytest

from exudask.rendering.worklist import choose_pictured, review_order, worst_mistakes

NO_PIXELS = pd.DataFrame({"photo_id": [], "tp": [], "fp": [], "fn": []}, dtype=object)


def table(*rows):
    columns = ["photo_id", "status", "exudates_found", "dme_grade", "score", "label"]
    types = {"exudates_found": "boolean", "dme_grade": "Int64", "score": float}
    rows = pd.DataFrame(rows, columns=columns).astype(types).assign(exudate_pixels=0)
    return rows.assign(
        referral_score=np.nan, referral_suggested=pd.array([None] * len(rows), "boolean")
    )


def in_review_order(rows):
    return rows.iloc[review_order(rows)]


def random_table(seed):
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(rng.integers(0, 90)):
        status = rng.choice(["ok", "ok", "ok", "ungradable", "failed", "pending"])
        score = rng.random()
        result = (score > 0.5, rng.choice([1, 2, None]) if score > 0.5 else 0, score)
        label = rng.choice(["yes", "no", ""])
        rows.append((str(number), status, *(result if status == "ok" else [None] * 3), label))
    return table(*rows)


def test_an_unknown_grade_stands_beside_grade_2():
    expected = table(
        ("grade 2, sure", "ok", True, 2, 0.9, ""),
        ("unknown", "ok", True, None, 0.8, ""),
        ("grade 2, less sure", "ok", True, 2, 0.7, ""),
        ("grade 1", "ok", True, 1, 0.99, ""),
        ("no macula", "ok", False, None, 0.1, ""),
        ("nearly flagged", "ok", False, 0, 0.4, ""),
        ("blurred", "ungradable", None, None, None, ""),
        ("broken", "failed", None, None, None, ""),
        ("waiting", "pending", None, None, None, ""),
    )
    assert in_review_order(expected.sample(frac=1, random_state=0)).equals(expected)


def test_an_eye_full_of_haemorrhages_without_exudates_comes_first():
    expected = table(
        ("haemorrhages", "ok", False, 0, 0.01, ""),
        ("exudates at the macula", "ok", True, 2, 0.9, ""),
        ("distant exudates", "ok", True, 1, 0.99, ""),
    ).assign(referral_score=[0.99, 0.3, 0.4], referral_suggested=[True, True, False])
    assert in_review_order(expected[::-1]).equals(expected)


def test_the_worst_mistakes_are_the_most_confident_and_the_largest():
    rows = table(
        ("near miss", "ok", False, 0, 0.4, "yes"),
        ("bad miss", "ok", False, 0, 0.1, "yes"),
        ("weak alarm", "ok", True, 1, 0.6, "no"),
        ("loud alarm", "ok", True, 1, 0.9, "no"),
        ("thin", "ok", True, 1, 0.9, "yes"),
        ("fat", "ok", True, 1, 0.9, "yes"),
        ("unjudged", "ungradable", None, None, None, "yes"),
    ).assign(fn="a column of the user's")
    pixels = pd.DataFrame({"photo_id": ["fat", "thin"], "tp": 500, "fp": [70, 0], "fn": [1, 900]})
    kinds = worst_mistakes(rows, pixels)
    assert [rows["photo_id"][list(kind.worst)].tolist() for kind in kinds] == [
        ["bad miss", "near miss"],
        ["unjudged"],
        ["loud alarm", "weak alarm"],
        ["thin", "fat"],
        ["fat"],
    ]
    assert kinds[3].worst[4] == "900 of 1,400 true pixels missed"


@pytest.mark.parametrize("seed", range(12))
def test_pictures_go_to_the_worst_and_never_exceed_the_number(seed):
    rows, count = in_review_order(random_table(seed)), seed * 5
    chosen = choose_pictured(rows, worst_mistakes(rows, NO_PIXELS), count)
    drawable = rows.index[rows["status"].isin(["ok", "ungradable"])]
    flagged = rows.index[rows["exudates_found"].fillna(False)]
    assert len(chosen) == len(set(chosen) & set(drawable)) == min(count, len(drawable))
    assert set(flagged[: count * 3 // 4]) <= set(chosen)


def test_a_flood_of_flagged_photographs_leaves_pictures_for_the_ungradable():
    flood = [(str(number), "ok", True, 2, 0.9, "") for number in range(50)]
    rows = in_review_order(table(*flood, ("blurred", "ungradable", None, None, None, "")))
    assert 50 in choose_pictured(rows, [], 8)
