"""The array type of all signatures. Docstrings give shapes and dtypes."""

from typing import Any

from numpy.typing import NDArray

type Array = NDArray[Any]
