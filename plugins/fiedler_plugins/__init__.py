"""fiedler's built-in algorithms. Each joins through an entry point and uses only public names, like any plugin."""
