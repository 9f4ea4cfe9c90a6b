"""On PYTHONPATH, this gives every process of a test the method `probe`."""

from pathlib import Path

from exudask.methods import detectors

detectors.__path__.append(str(Path(__file__).parent / "detectors"))
