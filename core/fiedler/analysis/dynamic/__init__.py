"""Analyses that continue from an existing result: updates for a changed graph, and subdivision."""
