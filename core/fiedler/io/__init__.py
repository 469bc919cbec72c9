"""Readers and writers of graphs, results and node attributes."""
