"""Whatever is done to a store, in whatever order, it holds what a plain model says it should.

HISTORIES=200 runs it at length.
"""

import contextlib
import hashlib
import itertools
import os
import shutil
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from unittest import mock

import pandas as pd
from hypothesis import HealthCheck, Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule

import exudask
from exudask.store import writer
from tests.support import every_byte, jpeg, put, screen

NAMES = ("Abel", "Baker", "Clark")
PATIENTS = ("NHS-1", "NHS-2", "NHS-3", "NHS-4")
VERSIONS = ("ill", "well")
STATES = (*VERSIONS, "cut", "empty", "missing")
KILLS = st.none() | st.integers(0, 150)


def content(name, state):
    mark = f"photograph {NAMES.index(name)} {state}".encode()
    whole = {"ill": jpeg(0) + mark, "well": jpeg(1, 0) + mark}
    return (whole | {"cut": jpeg(0)[:6000], "empty": b"", "missing": None})[state]


@dataclass
class Row:
    state: str
    details: dict = field(default_factory=dict)
    label: str = ""

    @property
    def failed(self):
        return self.state not in VERSIONS


def agree(*details):
    return len({each.get("patient") for each in details} - {None}) < 2


def after_listing(rows, state, said):
    """One location's rows, latest last, once its file has been listed in this state."""
    last = rows[-1] if rows else Row("missing")
    if state == "missing" and not last.failed and agree(last.details, said):
        state = last.state
    row = next((row for row in rows if row.state == state), Row(state))
    for failure in (other for other in rows if other.failed and other is not row):
        if agree(row.details, failure.details):
            row.details = failure.details | row.details
    row.details |= said
    return [other for other in rows if not other.failed and other is not row] + [row]


class Killed(BaseException):
    pass


def killed_at(moment, store, action):
    """From its nth sync on, nothing more of the action reaches the disk."""
    syncs, dead = itertools.count(), []

    def dying(real, counts):
        def call(*arguments, **options):
            if dead or (counts and next(syncs) >= moment):
                dead.append(True)
                raise Killed
            return real(*arguments, **options)

        return call

    with contextlib.ExitStack() as stack, contextlib.suppress(Killed):
        for name in ("fsync", "link", "replace", "unlink"):
            stack.enter_context(
                mock.patch.object(os, name, dying(getattr(os, name), name == "fsync"))
            )
        action()
    # A dead process's lease blocks nobody, but we live. And suspects would need slow subprocesses.
    for note in [*store.glob("notes/lease-*"), *store.glob("notes/in-progress")]:
        shutil.rmtree(note)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.cleanup = contextlib.ExitStack()
        self.home = Path(self.cleanup.enter_context(tempfile.TemporaryDirectory()))
        # So that indexes and checkpoints play their part in so small a store.
        self.cleanup.enter_context(
            mock.patch.multiple(writer, RECORDS_PER_CHECKPOINT=12, BATCHES_PER_INDEX=3)
        )
        self.store = self.home / "s"
        self.disk, self.rows = {}, {name: [] for name in NAMES}
        #: For each forgotten file, its patient and the states in which it may still turn up.
        self.forgotten = {}

    def teardown(self):
        self.cleanup.close()

    @property
    def withdrawn(self):
        return {patient for patient, _ in self.forgotten.values()}

    @initialize(states=st.tuples(*[st.sampled_from(STATES)] * len(NAMES)))
    def begin(self, states):
        put(self.home / "in/notes.txt", b"Keeps the folder from looking unmounted.")
        for name, state in zip(NAMES, states, strict=True):
            self.change_a_file(name, state)
        self.screen_a_table(dict.fromkeys(NAMES, 0), "patient", None)

    @rule(name=st.sampled_from(NAMES), state=st.sampled_from(STATES))
    def change_a_file(self, name, state):
        if name in self.forgotten and state not in self.forgotten[name][1]:
            state = "missing"
        self.disk[name] = state
        (self.home / f"in/{name}.jpg").unlink(missing_ok=True)
        if state != "missing":
            put(self.home / f"in/{name}.jpg", content(name, state))

    def listed(self, inputs, said, kill):
        if kill is not None:
            killed_at(kill, self.store, lambda: screen(inputs, self.store, workers=1))
            self.no_withdrawn_patient_shows()
        screen(inputs, self.store, workers=2)
        for name in said.keys() - self.forgotten.keys():
            self.rows[name] = after_listing(self.rows[name], self.disk[name], said[name])

    @precondition(lambda self: set(self.disk.values()) != {"missing"})
    @rule(kill=KILLS)
    def screen_the_folder(self, kill):
        there = [name for name in NAMES if self.disk[name] != "missing"]
        self.listed(self.home / "in", {name: {} for name in there}, kill)

    @rule(
        cells=st.dictionaries(st.sampled_from(NAMES), st.integers(0, 3), min_size=1),
        column=st.sampled_from(["patient", "note", "clinic"]),
        kill=KILLS,
    )
    def screen_a_table(self, cells, column, kill):
        if any(self.rows[name] for name in cells.keys() & self.forgotten.keys()):
            column = "patient"  # Otherwise the row would be about the photograph that stayed.
        values = [f"{column} {n}" for n in range(3)] + [""]
        if column == "patient":
            values = [each for each in PATIENTS if each not in self.withdrawn]
        said = {name: values[(n + NAMES.index(name)) % len(values)] for name, n in cells.items()}
        if column == "patient":
            said |= {name: self.forgotten[name][0] for name in said.keys() & self.forgotten.keys()}
        lines = [f"path,{column}", *(f"in/{name}.jpg,{cell}" for name, cell in said.items())]
        table = put(self.home / "t.csv", "\n".join(lines).encode())
        self.listed(table, {name: {column: c} if c else {} for name, c in said.items()}, kill)

    @rule(name=st.sampled_from(NAMES), label=st.sampled_from(["yes", "no", "ungradable"]))
    def label(self, name, label):
        if len(rows := self.rows[name]) == 1 and not rows[0].failed:
            table = put(self.home / "l.csv", f"image,exudates\n{name},{label}\n".encode())
            exudask.ingest(None, self.store, labels=table, replace_labels=True)
            rows[0].label = label

    @rule(name=st.sampled_from(NAMES), kill=KILLS)
    def forget_the_patient_of(self, name, kill):
        patient = self.rows[name][-1].details.get("patient") if self.rows[name] else None
        if not patient or name in self.forgotten:
            return
        if kill is not None:
            killed_at(kill, self.store, lambda: exudask.forget(self.store, {"patient": patient}))
        with contextlib.suppress(*[] if kill is None else [exudask.UsageError]):
            exudask.forget(self.store, {"patient": patient})
        for each, rows in self.rows.items():
            if theirs := [row for row in rows if row.details.get("patient") == patient]:
                nobodys = [row for row in rows if row.failed and "patient" not in row.details]
                rows[:] = [row for row in rows if row not in theirs + nobodys]
                whole = [row.state for row in theirs if not row.failed] or ["ill"]
                self.forgotten[each] = patient, () if rows else (*whole, "cut", "empty")
                self.change_a_file(each, self.disk[each])

    @rule()
    def export(self):
        table, masks = self.home / "out/t.csv", self.home / "out/masks"
        exudask.export(self.store, table=table, masks=masks)
        exported = pd.read_csv(table, dtype=str, keep_default_na=False)
        assert self.held(exported) == self.expected()
        pictured = {str(path.relative_to(masks))[:-4] for path in masks.rglob("*.png")}
        assert pictured == set(exported["source"][exported["status"] == "ok"])

    @rule(
        harm=st.sampled_from(["log", "record", "findings", "photos", "index"]),
        pick=st.integers(0, 9),
    )
    def damage_and_repair(self, harm, pick):
        originals_are_there = all(
            row.failed or row.state == self.disk[name] for name in NAMES for row in self.rows[name]
        )
        chunks = {
            "log": [],
            "record": [max(self.store.glob("log/*/zarr.json"))],
            "findings": self.store.glob("findings/*/*/bytes/c/0"),
            "photos": self.store.glob("photos/*/bytes/c/0") if originals_are_there else [],
            "index": self.store.glob("index/*/table/c/0"),
        }[harm]
        if harm == "log":
            shutil.rmtree(self.store / "log")
        elif chunks := sorted(chunks):
            chunk = chunks[pick % len(chunks)]
            chunk.write_bytes(chunk.read_bytes()[:40])
        exudask.status(self.store, repair=True)
        screen(None, self.store)
        assert exudask.status(self.store, verify=True).damaged == ()

    def expected(self):
        return sorted(
            (
                name,
                hashlib.sha256(data).hexdigest()
                if (data := content(name, row.state)) is not None
                else "",
                "failed" if row.failed else "ok",
                "" if row.failed else str(row.state == "ill").lower(),
                row.label,
                *(row.details.get(column, "") for column in ("patient", "note", "clinic")),
            )
            for name in NAMES
            for row in self.rows[name]
        )

    @staticmethod
    def held(table):
        columns = ["sha256", "status", "exudates_found", "label", "patient", "note", "clinic"]
        text = table.reindex(columns=columns).astype("string").fillna("")
        text["exudates_found"] = text["exudates_found"].str.lower()
        text.insert(0, "name", table["source"].str.extract(r"in/([A-Za-z]+)")[0])
        return sorted(text.itertuples(index=False, name=None))

    def no_withdrawn_patient_shows(self):
        assert self.withdrawn.isdisjoint(exudask.open(self.store).table["patient"])

    @invariant()
    def the_store_holds_what_the_model_does(self):
        assert self.held(exudask.open(self.store).table) == self.expected()
        if self.forgotten:
            stored = every_byte(self.store)
            gone = [name for name in self.forgotten if not self.rows[name]]
            traces = [*self.withdrawn, *gone, *(f"photograph {NAMES.index(n)}" for n in gone)]
            assert [trace for trace in traces if trace.encode() in stored] == []


TestHistory = History.TestCase
TestHistory.settings = settings(
    max_examples=int(os.environ.get("HISTORIES", "4")),
    stateful_step_count=14,
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate],  # A failing history is short, and slow to shrink.
    suppress_health_check=list(HealthCheck),
)
