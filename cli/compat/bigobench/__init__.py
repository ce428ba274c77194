"""BigO(Bench)'s three steps: ask and test, profile, and post-process."""
