import exudask
from tests.study.records import photo, sha256, store_of


def test_the_users_columns_stay_text_whichever_row_first_has_them(tmp_path):
    late = {"born": "1950-01-02", "note": 'a\n"b" é', "score": "007"}
    photos = [photo("p", "L", None), photo("p", "R", None, columns=late | {"site": "path"})]
    photos[1]["truth"] = {"columns": '{"site": "label", "grader": "1.0"}'}
    table = exudask.open(store_of(tmp_path / "s", photos)).table
    assert table[["born", "note", "given_score", "site", "grader"]].values.tolist() == [
        ["", "", "", "", ""],
        [*late.values(), "path", "1.0"],
    ]


def test_a_name_that_is_used_again_supersedes_only_within_a_visit(tmp_path):
    visits = [
        ("p", "2025-01-01"),
        ("p", "2025-01-01 12:00"),
        ("p", "2026-01-01"),
        *[("", None)] * 2,
    ]
    photos = [photo(patient, "L", day, file="IMG_1.jpg") for patient, day in visits]
    table = exudask.open(store_of(tmp_path / "s", photos)).table.sort_index()
    assert table["superseded"].tolist() == [True, False, False, False, False]


def test_rows_are_sorted_by_a_name_of_their_own_and_copies_name_the_first(tmp_path):
    files = [("b.jpg", 1), ("a.jpg", 2), ("c.jpg", 1), ("a.jpg", 3)]
    photos = [photo("", "", None, file=file, picture=picture) for file, picture in files]
    table = exudask.open(store_of(tmp_path / "s", photos)).table
    tagged = sorted(f"a~{sha256(picture)[:8]}.jpg" for picture in (2, 3))
    assert table["source"].tolist() == [*tagged, "b.jpg", "c.jpg"]
    assert table["duplicate_of"].tolist() == ["", "", "", "b.jpg"]


def test_status_counts_referrals(tmp_path):
    photos = [
        photo("p", "L", None, shows) for shows in ("bleeding", "macula", "periphery", "clear")
    ]
    assert exudask.status(store_of(tmp_path / "s", photos)).referred == 2
