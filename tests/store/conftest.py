import os

import pytest

from exudask.store import writer


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(writer, "RECORDS_PER_CHECKPOINT", 4)
    monkeypatch.setattr(writer, "BATCHES_PER_INDEX", 3)


@pytest.fixture(autouse=True)
def unsynced(monkeypatch):
    """No test here cuts the power."""
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
