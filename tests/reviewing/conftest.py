from tests.rendering.conftest import browser, own_programme, programme, visit

__all__ = ["browser", "own_programme", "programme", "visit"]
