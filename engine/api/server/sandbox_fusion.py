"""SandboxFusion's `/run_code`, as its own client and verl's speak it."""

import base64
from typing import Annotated, Literal

from msgspec import Meta, Struct

from upsolve.data.errors import JudgeError, UpsolveError
from upsolve.data.trials import Execution, Trial
from upsolve.data.verdicts import Verdict
from upsolve.engine.api.standalone import Judge
from upsolve.judges.contest.trial import TrialJob
from upsolve.judges.languages.toolchains import Overrides
from upsolve.judges.sandbox.monitor import BUILD_S, Limit

# SandboxFusion's interpreted languages. Each works where its interpreter is installed.
INTERPRETERS: Overrides = {
    language: {
        "compiler": program,
        "source": f"main.{suffix}",
        "run": f"{{compiler}} {{program}}/main.{suffix}",
    }
    for language, program, suffix in (
        ("bash", "bash", "sh"),
        ("nodejs", "node", "js"),
        ("perl", "perl", "pl"),
        ("ruby", "ruby", "rb"),
        ("php", "php", "php"),
    )
}
_MAX_TEXT_BYTES = 1 << 20
_POLL_S = 0.02  # sleep is measured only this finely

Seconds = Annotated[float, Meta(gt=0, le=3600)]


class RunCodeRequest(Struct):
    code: str
    language: str
    stdin: str | None = None
    compile_timeout: Seconds = 10
    run_timeout: Seconds = 10
    memory_limit_MB: Annotated[int, Meta(le=1 << 20)] | None = -1
    files: Annotated[dict[str, str | None], Meta(max_length=1000)] = {}
    fetch_files: Annotated[list[str], Meta(max_length=1000)] = []


class CommandResult(Struct):
    status: Literal["Finished", "TimeLimitExceeded", "Error"]
    execution_time: float
    return_code: int | None
    stdout: str = ""
    stderr: str = ""


class RunCodeResponse(Struct):
    status: Literal["Success", "Failed", "SandboxError"]
    message: str = ""
    compile_result: CommandResult | None = None
    run_result: CommandResult | None = None
    executor_pod_name: str | None = None
    files: dict[str, bytes] = {}


def job_for(judge: Judge, request: RunCodeRequest) -> TrialJob:
    files = {}
    for name, content in request.files.items():
        try:
            if content is not None:
                files[name] = base64.b64decode("".join(content.split()), validate=True)
        except ValueError:
            raise UpsolveError(f"files: {name!r:.200} is not base64.") from None
    memory_mb = request.memory_limit_MB or -1
    return judge.trial_job(
        request.code,
        request.stdin,
        request.language,
        time_limit=request.run_timeout,
        memory_mb=memory_mb if memory_mb > 0 else None,
        compile_limit=BUILD_S if request.language == "python" else request.compile_timeout,
        files=files,
        fetch_files=request.fetch_files,
    )


async def run_code(judge: Judge, request: RunCodeRequest, job: TrialJob) -> RunCodeResponse:
    try:
        trial = await judge.trial(job, request.language)
    except (UpsolveError, JudgeError) as error:
        return RunCodeResponse("SandboxError", str(error))
    if trial.compile_error is not None:
        return _not_built(trial, trial.compile_error, job)
    [execution] = trial.executions
    result = _run_result(execution, request.run_timeout)
    build_s = max(0.0, trial.seconds - result.execution_time)
    return RunCodeResponse(
        "Success" if result.return_code == 0 else "Failed",
        compile_result=CommandResult("Finished", build_s, 0) if _is_compiled(job) else None,
        run_result=result,
        files=trial.files,
    )


def _is_compiled(job: TrialJob) -> bool:
    toolchain = job.toolchain
    return toolchain.speedup == "javac" or bool(toolchain.build and toolchain.speedup != "fork")


def _not_built(trial: Trial, message: str, job: TrialJob) -> RunCodeResponse:
    result = CommandResult("Finished", trial.seconds, 1, stderr=message)
    if message.endswith(f"The compiler {Limit.CPU.value}."):
        result = CommandResult("TimeLimitExceeded", trial.seconds, None, stderr=message)
    if _is_compiled(job):
        return RunCodeResponse("Failed", compile_result=result)
    return RunCodeResponse("Failed", run_result=result)  # as an interpreter reports a syntax error


def _run_result(execution: Execution, limit_s: float) -> CommandResult:
    # The clock, less any wait for a core, so that load never makes a time-out.
    seconds = execution.cpu_s + execution.idle_s
    stdout, stderr = _head(execution.stdout), _head(execution.stderr)
    if execution.verdict is Verdict.TLE or seconds > limit_s + _POLL_S:
        return CommandResult("TimeLimitExceeded", seconds, None, stdout, stderr)
    status = execution.exit_status
    if execution.verdict not in (Verdict.AC, Verdict.RE):  # the protocol has no word for these
        status, stderr = status or 1, _head(f"The program {execution.ending}.\n{stderr}")
    return CommandResult("Finished", seconds, status, stdout, stderr)


def _head(text: str) -> str:
    return text[:_MAX_TEXT_BYTES].encode()[:_MAX_TEXT_BYTES].decode(errors="ignore")
