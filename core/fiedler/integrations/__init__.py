"""Adapters that expose fiedler through other libraries' interfaces."""
