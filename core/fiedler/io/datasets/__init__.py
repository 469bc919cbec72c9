"""Dataset directories: discovery of their files, and reading them whole or in splits."""
