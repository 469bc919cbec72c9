"""The description length of a graph under a stochastic block model.

The nodes are aggregated into one supernode per block, with its edge counts and degree histogram. Every term of the
length is a function of those counts, and of the sums of the weights and their squares if the weights are covariates.
"""
