import os
import runpy
import signal
from pathlib import Path

import pytest

# Nothing in the tests may look for a cloud's credentials, or use a cluster of the user's.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
os.environ.pop("DASK_SCHEDULER_ADDRESS", None)
for library in ("OMP", "OPENBLAS"):
    os.environ.setdefault(f"{library}_NUM_THREADS", "1")
# A shell's background job ignores Ctrl-C, and so would the commands that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)

PLUGINS = Path(__file__).parent / "plugins"
runpy.run_path(str(PLUGINS / "sitecustomize.py"))

SLOWEST_FIRST = ("notebooks", "docs", "execution", "methods", "learning", "cli", "screening")


def pytest_collection_modifyitems(items):
    """Processes take whole files in this order, so that they finish together, on quick ones."""
    ranks = {folder: rank for rank, folder in enumerate(SLOWEST_FIRST)}
    items.sort(key=lambda item: ranks.get(item.path.parent.name, len(ranks)))


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs."""
    if not os.environ.get("EXUDASK_DATA"):
        pytest.skip("EXUDASK_DATA does not name the folder of real photographs")
    return Path(os.environ["EXUDASK_DATA"]).resolve()


@pytest.fixture
def probe(tmp_path, monkeypatch):
    """A model file of the quick test method, which child processes can then run too."""
    from tests.support import PROBE

    monkeypatch.setenv("PYTHONPATH", str(PLUGINS), prepend=os.pathsep)
    PROBE.save(tmp_path / "probe.npz")
    return tmp_path / "probe.npz"
