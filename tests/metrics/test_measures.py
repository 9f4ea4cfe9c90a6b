import numpy as np
import pytest
from scipy import ndimage
from sklearn import metrics

from exudask.metrics import ranking
from exudask.metrics.confusion import confusion_measures
from exudask.metrics.decisions import photograph_measures
from exudask.metrics.lesions import Lesions
from exudask.metrics.scorecard import PixelCounts, PixelScorecard

# Table 1 of Sopharak et al. (2009): TP, FP, FN, TN; sensitivity, specificity, PPV, PLR, accuracy.
TABLE_1 = [
    (4898, 1677, 741, 368684, 86.86, 99.55, 74.49, 191.83, 99.36),
    (1019, 350, 61, 374570, 94.35, 99.91, 74.43, 1010.70, 99.89),
    (81, 3548, 27, 372344, 75.00, 99.06, 2.23, 79.46, 99.05),
    (838, 2294, 227, 372641, 78.69, 99.39, 26.76, 128.60, 99.33),
    (1247, 4978, 67, 369708, 94.90, 98.67, 20.03, 71.43, 98.66),
    (1479, 2905, 204, 371412, 87.88, 99.22, 33.74, 113.23, 99.17),
    (126, 2445, 23, 373406, 84.56, 99.35, 4.90, 129.99, 99.34),
    (1234, 2734, 525, 371507, 70.15, 99.27, 31.10, 96.03, 99.13),
    (381, 322, 38, 375259, 90.93, 99.91, 54.20, 1060.62, 99.90),
    (424, 1729, 76, 373771, 84.80, 99.54, 19.69, 184.17, 99.52),
]


@pytest.mark.parametrize("row", TABLE_1)
def test_the_first_papers_worked_examples(row):
    found = confusion_measures(*row[:4])
    scales = {"sensitivity": 100, "specificity": 100, "ppv": 100, "plr": 1, "accuracy": 100}
    assert [found[name] * scale for name, scale in scales.items()] == pytest.approx(
        row[4:], abs=0.006
    )


def test_undefined_measures_are_not_numbers():
    found = confusion_measures(0, 0, 0, 9)
    assert np.isnan([found[name] for name in ("sensitivity", "ppv", "plr", "dice")]).all()


def random_photo(rng):
    truth = rng.random((40, 50)) < rng.uniform(0.02, 0.3)
    levels = np.clip(rng.normal(truth * 25000, 15000), 0, 65535).astype(np.uint16) // 700 * 700
    return levels, truth


@pytest.mark.parametrize("seed", range(4))
def test_pooled_and_mean_measures_equal_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    photos, card = [random_photo(rng) for _ in range(6)], PixelScorecard()
    for index, (levels, truth) in enumerate(photos):
        counts = ranking.level_counts(levels, truth, np.ones_like(truth))
        tn, fp, fn, tp = metrics.confusion_matrix(truth.ravel(), levels.ravel() >= 20000).ravel()
        at = np.flatnonzero(counts.any(0))
        card.add(
            str(index),
            PixelCounts(np.array([tp, fp, fn, tn]), at, counts[:, at], np.ones((6, 3), int)),
        )
    found = card.measures()["pixels"]
    levels, truth = (np.ravel(part) for part in zip(*photos, strict=True))
    references = {
        "auc": metrics.roc_auc_score,
        "average_precision": metrics.average_precision_score,
        "dice": lambda truth, levels: metrics.f1_score(truth, levels >= 20000),
        "youden": lambda truth, levels: metrics.balanced_accuracy_score(
            truth, levels >= 20000, adjusted=True
        ),
        "misclassification": lambda truth, levels: metrics.zero_one_loss(truth, levels >= 20000),
    }
    for name, reference in references.items():
        assert found["pooled"][name] == pytest.approx(reference(truth, levels))
        assert found["mean"][name] == pytest.approx(
            np.mean([reference(t.ravel(), v.ravel()) for v, t in photos])
        )
        low, high = found["intervals"][name]
        assert low < found["pooled"][name] < high


def test_true_pixels_count_even_outside_the_field():
    levels, truth, field = (
        np.array([0, 9, 9, 0], "u2"),
        np.array([1, 1, 0, 0], bool),
        np.array([0, 1, 1, 0], bool),
    )
    counts = ranking.level_counts(levels, truth, field)
    assert counts[:, [0, 9]].tolist() == [[0, 1], [1, 1]]


def test_sampled_aupr_and_best_dice_equal_brute_force():
    levels, truth = (part.ravel() for part in random_photo(np.random.default_rng(0)))
    counts = ranking.level_counts(levels, truth, np.ones_like(truth))
    masks = [levels / 65535 >= threshold for threshold in np.linspace(0, 1, 11)]
    precision = [metrics.precision_score(truth, mask, zero_division=1) for mask in masks]
    recall = [metrics.recall_score(truth, mask) for mask in masks]
    assert ranking.sampled_aupr(counts, 11) == pytest.approx(
        metrics.auc([*recall, 0], [*precision, 1])
    )
    level, dice = ranking.best_dice_level(counts)
    assert dice == pytest.approx(
        max(metrics.f1_score(truth, levels >= each) for each in np.unique(levels)[1:])
    )
    assert dice == pytest.approx(metrics.f1_score(truth, levels >= level))


@pytest.mark.parametrize("density", [0, 0.01, 0.1, 0.3, 0.45, 1])
@pytest.mark.parametrize("width", [1, 2, 60])
def test_lesion_counts_equal_a_plain_count(density, width):
    mask, truth = np.random.default_rng(width).random((2, 50, width))
    mask, truth = mask < density, ndimage.binary_dilation(truth < 0.03 * (density != 0.3))
    (found, found_count), (true, true_count) = (
        ndimage.label(each, np.ones((3, 3))) for each in (mask, truth)
    )
    hits = sum(mask[true == n].any() for n in range(1, true_count + 1))
    false = sum(not truth[found == n].any() for n in range(1, found_count + 1))
    ours, theirs = (Lesions(np.flatnonzero(each), width) for each in (mask, truth))
    assert ours.against(theirs) == (true_count, hits, false)


def test_intervals_are_over_patients_and_as_wide_as_theory_says():
    rng = np.random.default_rng(0)
    positive = np.arange(400) % 2 == 0
    scores = rng.normal(positive * 1.5)
    alone = photograph_measures(scores, scores > 0.75, positive, list(map(str, range(400))))
    assert alone["auc"] == pytest.approx(metrics.roc_auc_score(positive, scores))
    share = alone["sensitivity"]
    width = 2 * 1.96 * np.sqrt(share * (1 - share) / 200)
    assert np.ptp(alone["intervals"]["sensitivity"]) == pytest.approx(width, rel=0.15)
    # Four copies of each patient's photograph add no knowledge.
    copies = [
        np.tile(each, 4) for each in (scores, scores > 0.75, positive, np.arange(400).astype(str))
    ]
    for name, interval in photograph_measures(*copies)["intervals"].items():
        assert interval == pytest.approx(alone["intervals"][name], abs=0.002)
