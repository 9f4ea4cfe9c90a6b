"""The one recipe of the papers' pixel methods: `train` on IDRiD."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

import exudask
from exudask.models.model import Model
from recipes.common import bundle, training_store


def main(method: str, sensitivity: float = 0.97) -> None:
    """Above the usual sensitivity of 0.95, since imitations of other cameras lose some of it."""
    parser = argparse.ArgumentParser(description=f"Fit the bundled model of {method}.")
    parser.add_argument("data", type=Path, help="the folder that holds idrid/")
    parser.add_argument("--workers", type=int)
    arguments = parser.parse_args()
    with TemporaryDirectory() as folder:
        store = training_store(arguments.data, Path(folder))
        # An empty model, so that nothing carries over from the bundled one.
        model = exudask.train(
            store, model=Model(method), sensitivity=sensitivity, seed=0, workers=arguments.workers
        )
    bundle(model)
    print(model.summary, dict(model.validation), sep="\n")
