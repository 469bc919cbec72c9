"""`Graph`, its node ids and its edge table, and the construction and validation of its CSR arrays."""
