"""`multimodel`: each set of features over the 50 splits, and the search against statsmodels."""

import time
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import statsmodels.api as sm
from threadpoolctl import threadpool_limits

from benchmarks.measuring import data_folder, print_table
from exudask.arrays import Array
from exudask.estimators import MultimodelLogit, Pelora
from exudask.estimators.model_search import aicc
from exudask.methods.registry import load_method
from exudask.methods.training import Example
from exudask.methods.whole_photo.feature_sets import FEATURE_SETS, in_set
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.validation import validate
from exudask.retina.frame import frame_file
from recipes.idrid import graded

VARIANTS = [("logistic", True), ("logistic", False), ("network", True)]


class StatsmodelsLogit(MultimodelLogit):
    """The same search, with each model fitted by statsmodels."""

    def _criterion(self, columns: Array, target: Array, models: Array) -> Array:
        designs = (np.column_stack([np.ones(len(target)), columns[model].T]) for model in models)
        likelihoods = np.array([sm.Logit(target, design).fit(disp=0).llf for design in designs])
        return aicc(likelihoods, models.sum(1) + 1, len(target))


def describe(paths: list[Path]) -> Array:
    method = load_method("multimodel")
    return np.array([method.describe(frame_file(p.read_bytes(), method.side)[0]) for p in paths])


def compare_searches(features: Array, has_exudates: Array) -> None:
    centroids = Pelora(10, max_group_size=1, overlap=False).fit_transform(features, has_exudates)
    print("| Fits by | Models fitted | Seconds | Best AICc | Slower by |\n|---|--:|--:|--:|--:|")
    times = []
    for name, kind in (("exudask", MultimodelLogit), ("statsmodels", StatsmodelsLogit)):
        search = partial(kind, n_bootstrap=0, random_state=0)
        search(generations=1).fit(centroids, has_exudates)  # Compiles and imports.
        start = time.process_time()
        fitted = search().fit(centroids, has_exudates)
        times.append(time.process_time() - start)
        figures = f"{fitted.n_visited_} | {times[-1]:.3f} | {fitted.aicc_[0]:.4f}"
        print(f"| {name} | {figures} | {times[-1] / times[0]:.0f}× |")


def compare_features(features: Array, examples: list[Example]) -> None:
    """Mean AUC ± SD over the splits that `train` makes."""
    rows = []
    for name in FEATURE_SETS:
        splits = validate(in_set(features, name), examples, Settings(features=name), seed=0)
        aucs = np.array([[split.figures(each)[0] for split in splits] for each in VARIANTS])
        rows.append([name, *(f"{auc.mean():.3f} ± {auc.std():.3f}" for auc in aucs)])
    kinds = (kind + ("" if interactions else ", no products") for kind, interactions in VARIANTS)
    print_table(["features", *kinds], rows)


def main(data: Path) -> None:
    photos = graded(data)
    examples = [Example(p.sha256, p.sha256, bool(p.grade), outlined=False) for p in photos]
    features = describe([photo.path for photo in photos])
    compare_features(features, examples)
    print()
    compare_searches(in_set(features, "published"), np.array([bool(p.grade) for p in photos]))


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(data_folder())
