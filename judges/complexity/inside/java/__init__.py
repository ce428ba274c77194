"""The runner and the counters of profiled Java programs."""
