"""What every other part builds on.

The loose modules are the shared records and small helpers. `readers` turns outside files into those
records, `cache` keeps what is bulky or slow to make, `complexity` is the algebra of O(...) classes,
and `starter` is the demo's contest.
"""
