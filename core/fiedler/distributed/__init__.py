"""Graphs beyond one machine's memory: the Dask cluster, the sharded graph, its reading, and the out-of-core path."""
