"""Telling a photograph's fault from the program's."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from exudask.errors import BadPhoto, ExudaskError
from exudask.jobs.pulse import Pulse


@contextmanager
def blaming(
    photograph: str, stage: str, pulse: Pulse, rehearse: Callable[[], None]
) -> Iterator[None]:
    """A stage whose errors become `BadPhoto`, but only if `rehearse` still gets through."""
    try:
        with pulse.stage(stage, photograph):
            yield
    except (ExudaskError, ImportError, OSError):
        raise
    except Exception as error:
        try:
            with pulse.stage("self-test"):
                rehearse()
        except Exception as broken:
            raise ExudaskError(f"The model or its environment is broken: {broken!r}.") from broken
        raise BadPhoto(f"{type(error).__name__} at the stage {stage}: {error}") from error
