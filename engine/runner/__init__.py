"""Runs at work: the `runner` starts the `scheduler`, which takes samples through the `loop`."""
