"""A session at work: `session` runs the `scheduler`, which takes samples through the `loop`."""
