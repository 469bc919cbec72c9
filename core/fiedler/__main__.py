"""``python -m fiedler``."""

from fiedler.cli import main

main()
