"""Reviewing a study: what its pages may show, and the local server of the reading room."""
