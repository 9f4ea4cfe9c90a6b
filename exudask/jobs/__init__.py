"""The jobs, and how they run on Dask."""
