"""Edge sampling in independent blocks, which the generators share."""
