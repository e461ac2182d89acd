"""What the `pesweep` command does to one file or folder. Each is a Python function too."""
