import json
import random
import shutil

import pyarrow as pa
import pytest

from exudask.errors import Damaged
from exudask.store import marks as module
from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.marks import Mark, Marks
from exudask.study.readings import reading, with_marks


def book(folder):
    return Marks(Backend(folder))


def everything(folder):
    return {mark for marks in book(folder).history().values() for mark in marks}


@pytest.mark.parametrize("seed", range(4))
def test_several_readers_lose_nothing_while_notes_merge_and_photographs_go(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr(module, "_SMALL_NOTES", 4)
    monkeypatch.setattr(module, "_FULL_NOTE", 9)
    rng, books, expected = random.Random(seed), [book(tmp_path) for _ in range(3)], set()
    for step in range(60):
        photo = f"photo-{rng.randrange(12):02d}"
        if rng.random() < 0.1:
            rng.choice(books).remove({photo})
            expected = {mark for mark in expected if mark.photo_id != photo}
            assert not any(photo in file.read_text() for file in tmp_path.rglob("*.json"))
        else:
            expected.add(mark := Mark(photo, step, "ann", rng.choice(["yes", "withdrawn"])))
            rng.choice(books).add([mark])
            rng.choice(books).add([mark])
        assert set().union(*rng.choice(books).history().values()) == expected
    assert len(list((tmp_path / "marks").iterdir())) < 16


def test_a_merge_does_not_bring_back_what_was_erased_meanwhile(tmp_path, monkeypatch):
    monkeypatch.setattr(module, "_SMALL_NOTES", 2)
    merger, kept = book(tmp_path), [Mark("kept", at, "ann", "no") for at in range(2)]
    merger.add([Mark("gone", 0, "ann", "yes")])
    merger.add(kept[:1])
    create = Backend.create_group

    def erase_first(*arguments):
        monkeypatch.setattr(Backend, "create_group", create)
        book(tmp_path).remove({"gone"})
        return create(*arguments)

    monkeypatch.setattr(Backend, "create_group", erase_first)
    merger.add(kept[1:])
    assert everything(tmp_path) == set(kept)


def test_a_changed_note_is_damage_and_a_killed_writers_folder_is_not(tmp_path):
    book(tmp_path).add([mark := Mark("a", 1, "ann", "yes")])
    [note] = tmp_path.glob("marks/*/zarr.json")
    (tmp_path / "marks" / "unfinished").mkdir()
    assert everything(tmp_path) == {mark}
    assert json.loads(note.read_text())["attributes"]["marks"][0]["reader"] == "ann"
    note.write_text(note.read_text().replace('"yes"', '"no"'))
    with pytest.raises(Damaged, match=note.parent.name):
        everything(tmp_path)
    shutil.rmtree(note.parent)
    assert not everything(tmp_path)


@pytest.mark.parametrize(
    ("story", "stored", "label", "disputed"),
    [
        ("ann yes", "", "yes", False),
        ("ann yes, ann no", "", "no", False),
        ("ann yes, ann withdrawn", "", "", False),
        ("ann yes, bob yes", "", "yes", False),
        ("ann yes, bob no", "", "", True),
        ("ann yes, bob no, ann withdrawn", "", "no", False),
        ("ann yes", "no", "no", True),
        ("ann yes, bob no, cy no !", "", "no", False),
        ("ann yes, cy no !, bob yes", "", "no", True),
        ("ann yes, bob no, cy no !, cy withdrawn", "", "", True),
        ("ann yes !no", "no", "yes", False),
        ("ann yes !", "no", "no", True),
        ("ann yes, cy no !no", "no", "no", False),
    ],
)
def test_only_a_decision_overrules(story, stored, label, disputed):
    marks = set()
    for at, step in enumerate(story.split(", ")):
        said, decides, overrules = step.partition(" !")
        marks.add(Mark("a", at, *said.split(), decides=bool(decides), overrules=overrules))
    assert reading(marks, stored) == (label, disputed)

    row = {"photo_id": "a", "label": stored} if stored else {}
    truth = pa.Table.from_pylist([{}, row], sections.schema(sections.TRUTH))
    other, filled = with_marks(truth, pa.chunked_array([["b", "a"]]), {"a": marks}).to_pylist()
    assert (filled["label"] or "", other["label"]) == (label, None)
    assert with_marks(truth, pa.chunked_array([["b", "c"]]), {"a": marks}) == truth
    assert bool(filled["overruled"]) == (stored not in ("", label))
