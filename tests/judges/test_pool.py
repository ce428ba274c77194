"""Workers that are killed from outside."""

import psutil
from helpers import wait_until
from judging import contest_job

from upsolve.judges.pool import Pool


def test_a_worker_killed_while_idle_costs_no_job_its_retry(context):
    others = set(psutil.Process().children())

    def workers():
        return set(psutil.Process().children()) - others

    def job(code):
        return contest_job(context.cache, code, time_limit_s=60)

    with Pool(context.cache, (), 1) as pool:
        assert pool.submit(job("print('ok')")).result().verdict == "AC"
        [idle] = workers()
        idle.kill()
        wait_until(lambda: idle.status() == psutil.STATUS_ZOMBIE)
        future = pool.submit(job("import time; time.sleep(1); print('ok')"))
        [busy] = wait_until(lambda: workers() - {idle})
        busy.kill()
        assert future.result().verdict == "AC"
