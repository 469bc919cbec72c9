"""Tables parsed from text or wrapped around a dataframe, and their conversion to graphs."""
