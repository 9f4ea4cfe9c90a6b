"""Telling a photograph's fault from the program's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from exudask.errors import BadPhoto, ExudaskError
from exudask.execution.stages import StageTracker


@contextmanager
def photograph_stage(
    photograph: str, stage: str, tracker: StageTracker, self_test: Callable[[], None]
) -> Iterator[None]:
    """A stage whose errors become `BadPhoto`, provided that `self_test` still passes.

    A `MemoryError` may be due to another thread's photograph, so it is left to `Supervised`.
    """
    try:
        with tracker.stage(stage, photograph):
            yield
    except ExudaskError, ImportError, MemoryError, OSError:
        raise
    except Exception as error:
        try:
            with tracker.stage("self-test"):
                self_test()
        except Exception as broken:
            raise ExudaskError(f"The model or its environment is broken: {broken!r}.") from broken
        raise BadPhoto(f"{type(error).__name__} at the stage {stage}: {error}") from error
