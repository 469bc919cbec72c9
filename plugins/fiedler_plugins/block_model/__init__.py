"""The stochastic block model: its detector, generator and score, and the description length that they share."""
