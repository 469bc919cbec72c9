"""Analyses that run a detector or a generator many times: sweeps, consensus, and shard generation."""
