"""What can be checked in a log of format 1, which has neither checksums nor stamps."""

import hashlib
import json
from typing import Any

from exudask.store import sections
from exudask.store.backend import Backend
from exudask.store.lease import leased_epochs
from exudask.store.state import State

_NAMING = ("method", "settings", "model", "landmarks", "revision", "side")
_SCREENING = (sections.QUEUE, sections.PHOTOS, sections.SIGHTINGS, sections.RUNS)


def is_sound_run(name: str, run: dict[str, Any]) -> bool:
    """A run's name is a hash of its description. Those with a `rule` came with a checksum."""
    if "rule" in run:
        return True
    naming = json.dumps([run.get(field) for field in _NAMING], sort_keys=True)
    return name == f"{run.get('method')}-{hashlib.sha256(naming.encode()).hexdigest()[:10]}"


def makes_sense(state: State) -> bool:
    kinds = {section.partition("/")[0] for section in state.sections()}
    return (
        kinds <= {*sections.FLAT, *sections.NESTED}
        and all(is_sound_run(name, run) for name, run in state.runs.items())
        and (not state.runs or state.current_run in state.runs)
    )


def was_cut_short(backend: Backend, state: State, section: str, epoch: int) -> bool:
    """Whether a job may have left an uncommitted batch. One that came to its end left none."""
    if any(leased >= epoch for leased in leased_epochs(backend)):
        return True
    unfinished = state.listing_unfinished or sections.QUEUE in state.sections()
    return unfinished and section.partition("/")[0] in _SCREENING
