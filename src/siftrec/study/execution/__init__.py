"""Run a study's tasks, on this machine or on a Dask cluster."""
