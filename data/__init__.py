"""The plain records that all parts share, data-set readers and the starter contest."""
