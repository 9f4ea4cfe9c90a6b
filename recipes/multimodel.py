"""The bundled `multimodel` model, from IDRiD's grading photographs outside the holdout."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import exudask
from exudask.models.model import Model
from recipes.common import bundle, training_store

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        store = training_store(Path(sys.argv[1]), Path(folder), outlined=False)
        # An empty model, so that the old one's settings do not carry over.
        model = exudask.train(store, model=Model("multimodel"), sensitivity=0.96, seed=0)
    bundle(model)
    print(model.summary)
