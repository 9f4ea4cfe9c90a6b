"""Finding and decoding photographs, masks and tables."""
