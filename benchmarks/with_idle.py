"""The `exudask` command, with the method `idle` added."""

from pathlib import Path

from exudask.cli.main import main
from exudask.methods import detectors

detectors.__path__.append(str(Path(__file__).parent / "detectors"))

if __name__ == "__main__":
    main()
