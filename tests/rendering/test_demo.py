import pandas as pd

import exudask


def test_the_demo_tells_its_photographs_apart_and_can_be_run_twice(tmp_path):
    first = exudask.demo(tmp_path)
    table = pd.read_csv(tmp_path / "results.csv")
    assert table["status"].tolist() == ["ok"] * 8 + ["ungradable"]
    assert table["exudates_found"][:8].tolist() == (table["label"][:8] == "yes").tolist()

    second = exudask.demo(tmp_path)
    assert (first.summary.screened, second.summary.screened) == (9, 0)
    assert pd.read_csv(tmp_path / "results.csv").equals(table)
    assert len(list((tmp_path / "report").glob("files-*"))) == 1
    page = (tmp_path / "report" / "index.html").read_text(encoding="utf-8")
    assert "These photographs are synthetic" in page and "Dice" in page
