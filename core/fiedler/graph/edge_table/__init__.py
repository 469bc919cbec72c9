"""A graph's input rows: their columns, the conditions that filter them, and their dates."""
