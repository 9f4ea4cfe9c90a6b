from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

import exudask
from exudask.rendering.pictures import encode
from exudask.reviewing.accuracy import accuracy_of
from exudask.reviewing.contents import Contents
from exudask.store.marks import Mark, Marks
from tests.support import PROBE, picture, put, rows, screen


def accuracy(store, where=None):
    study = exudask.open(store, where=where)
    return accuracy_of(Contents(study, (), where, None), Marks(study.store.backend).history())


def own_figures(store, **options):
    return accuracy(store, **options).runs[exudask.status(store).run]


def test_the_figures_are_those_of_evaluate_and_leave_out_what_a_model_knows(own_programme):
    seen = rows(own_programme)["sha256"]["north/miss.jpg"]
    screen(None, own_programme, model=replace(PROBE, trained_on=(seen,)), make_current=True)
    evaluated = exudask.evaluate(own_programme, all_runs=True, by="clinic").runs
    ours = accuracy(own_programme)
    assert ours.runs.keys() == evaluated.keys() and len(evaluated) == 2
    for run, figures in ours.runs.items():
        for part in ("photographs", "pixels", "lesions"):
            assert figures[part] == evaluated[run][part]
        assert figures["counts"].items() <= evaluated[run]["counts"].items()
        assert figures["by_each"]["clinic"].keys() == evaluated[run]["by"].keys()
    assert [kind.count for kind in ours.mistakes[:3]] == [0, 1, 0]


def test_the_figures_follow_the_rows_the_labels_and_the_masks(own_programme, tmp_path):
    exudask.evaluate(own_programme)
    before = own_figures(own_programme)
    assert before["photographs"]["sensitivity"] == 0.5 and before["lesions"]

    north = own_figures(own_programme, where={"clinic": "North"})
    assert north["counts"]["judged"] == 2 and not north["lesions"]
    found, true = exudask.open(own_programme).mask("north/c.jpg"), picture(0, 5)[1]
    dice = 2 * (found & true).sum() / (found.sum() + true.sum())
    assert north["pixels"]["pooled"]["dice"] == pytest.approx(dice)

    name = rows(own_programme)["photo_id"]["south/bleeding.jpg"]
    Marks(exudask.open(own_programme).store.backend).add([Mark(name, 1, "Ann", "yes")])
    assert own_figures(own_programme)["photographs"]["sensitivity"] == pytest.approx(1 / 3)
    assert accuracy(own_programme).mistakes[0].count == 2

    put(tmp_path / "masks/c.png", encode(picture(2)[1] * np.uint8(255), ".png"))
    exudask.ingest(None, own_programme, masks=tmp_path / "masks", replace_labels=True)
    redrawn = accuracy(own_programme)
    assert redrawn.unmeasured == 1 and not own_figures(own_programme)["lesions"]


def test_the_tab_shows_the_figures_and_opens_the_mistakes(visit, own_programme, tmp_path):
    [figures] = exudask.evaluate(own_programme).runs.values()
    exudask.report(own_programme, tmp_path / "report")
    with exudask.review(own_programme, browser=False) as room:
        for page in (visit(tmp_path / "report"), visit(room.address)):
            page.click(".tabs >> text=Accuracy")
            shown = page.locator(".measures:visible")
            expect(shown).to_contain_text(f"Dice {figures['pixels']['pooled']['dice']:.3f}")
            expect(shown).to_contain_text("unjudged with exudates 1")
            expect(page.locator("#not-audited")).to_be_visible()
            expect(page.locator(".curves img")).to_have_count(4)
            page.click(".gallery a:has-text('blurred.jpg')")
            expect(page.locator("#readings")).to_have_text("Stored label: Exudates")
