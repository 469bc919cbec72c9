"""The map equation: the Infomap detector and the codelength score."""
