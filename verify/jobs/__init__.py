"""Workers, limits, the store and Dask. Nothing here knows what a shader is."""
