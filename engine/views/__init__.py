"""What displays read from the store, and what a viewer can do to a run."""
