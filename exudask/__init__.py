"""Finds exudates in colour photographs of the retina."""
