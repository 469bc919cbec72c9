"""The plugin interface: base classes, hook specifications, and the records that plugins and the core exchange."""
