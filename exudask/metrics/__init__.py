"""Pixel, lesion and photograph measures."""
