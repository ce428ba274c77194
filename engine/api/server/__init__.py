"""`upsolve serve`: the judge over HTTP. It needs the extra `serve`."""
