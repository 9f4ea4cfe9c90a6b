import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from exudask.methods.calibration import decision_figures, fit_calibration
from exudask.methods.training import Example, split_folds


@pytest.mark.parametrize("sensitivity", [0.5, 0.9, 0.95, 1.0])
def test_the_score_is_a_logistic_fit_and_the_threshold_just_reaches_the_sensitivity(sensitivity):
    positive = np.arange(4000) < 1000
    evidence = np.random.default_rng(0).normal(positive * 3.0, 2)
    calibration = fit_calibration(evidence, positive, sensitivity)
    reference = LogisticRegression(alpha=0).fit(evidence[:, None], positive)
    assert calibration.slope == pytest.approx(reference.coef_.item(), rel=0.02)
    assert calibration.intercept == pytest.approx(reference.intercept_.item(), rel=0.02)
    assert (
        decision_figures(evidence, positive, calibration)["photograph_sensitivity"] == sensitivity
    )


def test_separable_photographs_give_a_finite_score_that_separates_them():
    evidence, positive = np.array([-9.0, -9, -8, 5, 6, 7]), np.arange(6) > 2
    calibration = fit_calibration(evidence, positive, 0.95)
    assert calibration.score(-8) < calibration.threshold < calibration.score(5) < 0.99


def test_folds_keep_patients_whole_and_share_out_the_diseased():
    examples = [Example(f"{i:064x}", f"patient {i // 2}", i < 12, True) for i in range(40)]
    folds = split_folds(examples, 3, seed=1)
    assert sorted(e.sha256 for fold in folds for e in fold) == [e.sha256 for e in examples]
    assert sum(len({e.group for e in fold}) for fold in folds) == 20
    assert [sum(e.has_exudates for e in fold) for fold in folds] == [4, 4, 4]
    assert [set(fold) for fold in split_folds(examples[::-1], 3, seed=1)] == [set(f) for f in folds]
