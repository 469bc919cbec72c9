"""The HTML report: one self-contained page about a network and its communities."""
