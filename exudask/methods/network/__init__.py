"""The parts of the detector `net`. Only training imports the modules that need PyTorch."""
