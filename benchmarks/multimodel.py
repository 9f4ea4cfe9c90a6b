"""`multimodel`: the 50 splits, another camera, and the model search against statsmodels fits."""

import csv
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from benchmarks.measuring import data_folder
from exudask.arrays import Array
from exudask.estimators import MultimodelLogit, Pelora
from exudask.estimators.model_search import aicc
from exudask.methods.registry import load_method
from exudask.methods.training import Example
from exudask.methods.whole_photo.feature_sets import FEATURE_SETS, in_set
from exudask.methods.whole_photo.selection import select
from exudask.methods.whole_photo.settings import Settings
from exudask.methods.whole_photo.validation import validate
from exudask.retina.frame import frame_file
from recipes.idrid import graded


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


def main(data: Path) -> None:
    fitted_on = graded(data)
    photos = fitted_on + graded(data, holdout=True)
    examples = [Example(p.sha256, p.sha256, bool(p.grade), outlined=False) for p in photos]
    labels = np.array([example.has_exudates for example in examples])
    start = time.process_time()
    idrid = describe([photo.path for photo in photos])
    seconds = time.process_time() - start
    print(f"All features of {len(photos)} photographs, with decoding: {seconds:.0f} s\n")
    rows = list(csv.DictReader((data / "hei-med/labels.csv").read_text().splitlines()))
    other = describe([data / "hei-med/images" / row["image"] for row in rows])
    other_labels = [row["has_exudates"] == "1" for row in rows]

    print(
        "| Features | Classifier | Interactions | 50 splits: AUC ± SD | Sensitivity | Specificity ",
        end="",
    )
    print("| HEI-MED AUC | Seconds, 50 splits |\n|---|---|---|--:|--:|--:|--:|--:|")
    train = slice(len(fitted_on))
    for feature_set in FEATURE_SETS:
        settings, features = Settings(features=feature_set), in_set(idrid, feature_set)
        start = time.process_time()
        splits = validate(features, examples, settings, seed=0)
        seconds = time.process_time() - start
        for kind, interactions in sorted(splits[0].log_odds):
            figures = np.array([split.figures((kind, interactions)) for split in splits])
            auc, sensitivity, specificity = figures.mean(0)
            variant = replace(settings, interactions=interactions)
            classifier = select(features[train], labels[train], variant, seed=0).classifiers[kind]
            carried = roc_auc_score(other_labels, classifier.log_odds(in_set(other, feature_set)))
            print(
                f"| {feature_set} | {kind} | {'yes' if interactions else 'no'} "
                f"| {auc:.3f} ± {figures[:, 0].std():.3f} | {sensitivity:.3f} | {specificity:.3f} "
                f"| {carried:.3f} | {seconds:.1f} |"
            )
    print()
    compare_searches(in_set(idrid[train], "published"), labels[train])


if __name__ == "__main__":
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        main(data_folder())
