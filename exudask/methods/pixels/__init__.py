"""What the papers' pixel methods share: their features, the clustering, and one classifier."""
