"""Listing, the coordinator, and one batch's work."""
