"""One file for each kind of argument."""
