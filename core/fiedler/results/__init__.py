"""The result types of the public API. Every result is keyed by the user's node ids."""
