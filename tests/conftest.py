import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real photographs."""
    if not os.environ.get("EXUDASK_DATA"):
        pytest.skip("EXUDASK_DATA does not name the folder of real photographs")
    return Path(os.environ["EXUDASK_DATA"]).resolve()
