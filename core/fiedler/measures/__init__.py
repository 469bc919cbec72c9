"""Measures of a `Graph`: scores, the Laplacian and its spectrum, betweenness."""
