"""Compiles and runs untrusted code, and gives verdicts.

`pool.py` sends a job to a `worker.py`, which runs it with its `worker_context.py`. The jobs are in
`contest/`, `functions/`, `evalplus/` and `complexity/`. They build with `languages/` and run in
`sandbox/`. Code in a folder called `inside` runs in the sandbox, where upsolve cannot be imported.
"""
