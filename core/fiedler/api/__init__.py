"""The ``fd.*`` functions. Each converts its input to a `Graph` once, and then delegates."""
