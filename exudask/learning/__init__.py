"""Ground truth, cohorts, training, calibration and evaluation."""
