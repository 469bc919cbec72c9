"""Methods on the eigenvectors of the Laplacian: a detector, an embedder, and the spectral gap score."""
