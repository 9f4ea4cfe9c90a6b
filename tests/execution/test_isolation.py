"""Work that runs out of memory. tests/screening has crashes and hangs, in whole jobs."""

import time
from dataclasses import dataclass
from pathlib import Path

import psutil
import pytest
from distributed import system

from exudask.errors import BadPhoto, ExudaskError
from exudask.execution.faults import photograph_stage
from exudask.execution.isolation import Supervised
from exudask.execution.schedulers import open_engine

MIB = 2**20


@dataclass
class Allocations:
    sizes: dict[str, int]

    def __call__(self, tracker):
        outcomes = {}
        for name, size in self.sizes.items():
            try:
                with photograph_stage(name, "read", tracker, self.self_test):
                    held = b"x" * size
                    time.sleep(30 if size > MIB else 0)
                outcomes[name] = len(held)
            except BadPhoto as error:
                outcomes[name] = str(error)
        return outcomes

    def self_test(self):
        pass


@pytest.fixture(autouse=True)
def children_find_this_module(monkeypatch):
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2]), prepend=":")


def run(size, *, isolated):
    work = Allocations({"before": 5, "large": size, "after": 7})
    with open_engine("test", workers=1) as engine:
        return next(engine.map([Supervised(work, 60, isolated)], "test"))


def cap(monkeypatch, spare):
    own = psutil.Process().memory_info()
    used = own.rss - getattr(own, "shared", 0)
    monkeypatch.setattr(system, "MEMORY_LIMIT", (used + spare) / 0.9)


ALONE = {"before": 5, "large": "the program ran out of memory on it, at the stage read", "after": 7}


def test_a_refused_allocation_fails_one_photograph():
    assert run(2**60, isolated=False) == ALONE


def test_a_child_is_stopped_before_it_fills_its_container(monkeypatch):
    cap(monkeypatch, 200 * MIB)
    assert run(400 * MIB, isolated=True) == ALONE


def test_a_container_with_no_room_at_all_fails_no_photograph(monkeypatch):
    cap(monkeypatch, -50 * MIB)
    with pytest.raises(ExudaskError, match="ran out of memory at the stage start"):
        run(1, isolated=True)
