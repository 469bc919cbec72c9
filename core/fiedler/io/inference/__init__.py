"""Every rule that infers a separator, a header, the role of a column or the type of its cells."""
