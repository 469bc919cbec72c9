"""Significance tests of communities against a null model."""
