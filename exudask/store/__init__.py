"""The zarr layout and its commit protocol."""
