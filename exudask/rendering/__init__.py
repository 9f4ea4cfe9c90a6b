"""Drawing: overlays, plots and the review pages."""
