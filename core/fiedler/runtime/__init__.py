"""The base layer: errors, settings, limits, compilation, threads, seeds and progress."""
