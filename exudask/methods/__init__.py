"""The detectors, and the interface that they share."""
