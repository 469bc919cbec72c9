"""Analyses that combine several measures or run algorithms many times."""
