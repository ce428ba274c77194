"""A judge worker: pickled jobs in on standard input, their results out on standard output."""

import os
import pickle
import signal
import sys
import traceback

from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.judges.cores import slot
from upsolve.judges.sandbox import SandboxError, kernel
from upsolve.judges.worker_context import Job, WorkerContext


def run_job(job: Job[object], context: WorkerContext) -> object:
    try:
        return job.run(context)
    except (UpsolveError, JudgeError) as error:
        return error
    except Exception as error:
        context.close()  # a box may be broken, or still running something
        expected = isinstance(error, SandboxError | OSError)
        return JudgeError(str(error) if expected else traceback.format_exc())


def main() -> None:
    kernel.die_with_parent()
    lock, owner = map(int, sys.argv[1:])
    if os.getppid() != owner:  # the parent died before the call above
        return
    # A trainer may have blocked or ignored signals, and a child inherits that.
    signal.pthread_sigmask(signal.SIG_SETMASK, ())
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    jobs, results = sys.stdin.buffer, sys.stdout.buffer
    contexts: dict[str, WorkerContext] = {}
    try:
        cache, private, slots = pickle.load(jobs)
        while True:
            job = pickle.load(jobs)
            if job.sandbox not in contexts:
                contexts[job.sandbox] = WorkerContext(job.sandbox, cache, private, lock)
            with slot(lock, slots):
                result = run_job(job, contexts[job.sandbox])
            pickle.dump(result, results)
            results.flush()
    except (EOFError, BrokenPipeError):
        pass
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        for context in contexts.values():
            context.close()


if __name__ == "__main__":
    main()
