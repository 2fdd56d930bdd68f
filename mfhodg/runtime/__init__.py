"""Workers, clusters, threads, the cache and scratch space."""
