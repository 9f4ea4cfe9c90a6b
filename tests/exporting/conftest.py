import pytest

from tests.exporting.stores import FOURFOLD
from tests.support import archive, screen


@pytest.fixture(scope="session")
def four_types(tmp_path_factory):
    """A store whose `in/000.jpg` has lesions of every type, and `in/001.jpg` none."""
    folder = tmp_path_factory.mktemp("four")
    screen(archive(folder / "in", 2), folder / "s", model=FOURFOLD)
    return folder / "s"
