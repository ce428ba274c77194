"""A benchmark whose jobs cost nothing, so that carrying them to a node and back is all the work."""

from msgspec import Struct

from upsolve.data.verdicts import Result, Verdict
from upsolve.engine.benchmarks.base import Benchmark
from upsolve.judges.languages.toolchains import Toolchain
from upsolve.plugin import Problem, read_rows


class Job(Struct, frozen=True):
    sandbox: str
    toolchain: Toolchain
    code: str

    def run(self, context):
        return Result(Verdict.AC)


class Nothing(Benchmark):
    name = "nothing"

    def read(self, data):
        return (Problem(id=str(n), title="", statement="") for n, _ in enumerate(read_rows(data)))

    def extract(self, problem, reply, language):
        return reply

    def job(self, problem, code, language):
        from nothing import Job  # under the name by which the nodes find it

        return Job(self.judge_config.sandbox, self.toolchain(language), code)

    def feedback(self, problem, result, language):
        return ""
