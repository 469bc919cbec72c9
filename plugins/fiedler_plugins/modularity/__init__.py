"""Modularity and related objectives: the Leiden and Louvain detectors, and the scores that count internal edges."""
