"""The server's routes."""

import asyncio
import contextlib
import time
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

import msgspec
from msgspec import Struct
from prometheus_client import (
    CONTENT_TYPE_LATEST,
    CollectorRegistry,
    Counter,
    Histogram,
    ProcessCollector,
    generate_latest,
)
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.routing import Route

from upsolve.data.errors import UpsolveError
from upsolve.data.nesting import MAX_DEPTH, is_too_deep
from upsolve.data.readers.contest.training.values import loads
from upsolve.data.verdicts import Verdict
from upsolve.engine.api.rewards import reward_of
from upsolve.engine.api.server import openapi, sandbox_fusion
from upsolve.engine.api.server.admission import Admission
from upsolve.engine.api.server.sandbox_fusion import RunCodeRequest, RunCodeResponse
from upsolve.engine.api.standalone import Judge

_CLIENT_GONE = 499
_TOO_DEEP = f"body: the JSON is nested more than {MAX_DEPTH} levels deep."
_WAIT_S = 90.0  # slime gives up after 120 s
_RUN_CODE_WAIT_S = 8.0  # beyond `compile_timeout`: verl allows both time-outs and 10 s
_BUCKETS_S = (0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300)


class ServerLimits(NamedTuple):
    body_mb: int
    queue: int
    wait_s: float | None  # None leaves it to the route


class GradeRequest(Struct, forbid_unknown_fields=True):
    problem: dict[str, Any] | list[Any] | str | int
    reply: str | None = None
    code: str | None = None
    language: str = "python"
    all_tests: bool = False
    benchmark: str | None = None


class GradeResponse(Struct):
    verdict: Verdict
    passed: int
    total: int
    cpu_s: float
    memory_mb: float
    feedback: str
    message: str
    tests: list[Verdict]


class RewardRequest(Struct):
    response: str
    label: dict[str, Any] | list[Any] | str | int


class Routes:
    def __init__(self, judge: Judge, limits: ServerLimits) -> None:
        self._judge, self._limits = judge, limits
        self._registry = registry = CollectorRegistry()
        self._admission = Admission(max(1, judge.workers), limits.queue, registry)
        ProcessCollector(registry=registry)
        self._requests = Counter(
            "upsolve_requests", "Requests that ended.", ["route", "status"], registry=registry
        )
        self._verdicts = Counter(
            "upsolve_verdicts", "Verdicts given.", ["verdict"], registry=registry
        )
        self._seconds = Histogram(
            "upsolve_request_seconds",
            "Time to answer, waiting included.",
            ["route"],
            buckets=_BUCKETS_S,
            registry=registry,
        )

    def app(self) -> Starlette:
        posts: list[tuple[openapi.Post, Callable[[Any, Request], Awaitable[Any]]]] = [
            (openapi.Post("/grade", "Judge an answer.", GradeRequest, GradeResponse), self._grade),
            (
                openapi.Post(
                    "/run_code",
                    "Run a program, as SandboxFusion does.",
                    RunCodeRequest,
                    RunCodeResponse,
                ),
                self._run_code,
            ),
            (
                openapi.Post(
                    "/reward",
                    "slime's remote reward. With ?partial=true, the share of tests passed.",
                    RewardRequest,
                    float,
                ),
                self._reward,
            ),
        ]
        document = openapi.document([post for post, _ in posts])
        gets: dict[str, Callable[[], Response]] = {
            "/v1/ping": lambda: JSONResponse("pong"),
            "/metrics": lambda: Response(
                generate_latest(self._registry), media_type=CONTENT_TYPE_LATEST
            ),
            "/openapi.json": lambda: JSONResponse(document),
            "/docs": lambda: HTMLResponse(openapi.page(document)),
            "/": lambda: HTMLResponse(openapi.page(document)),
        }
        app = Starlette(
            routes=[
                *(self._post(post, handle) for post, handle in posts),
                *(_get(path, respond) for path, respond in gets.items()),
            ]
        )
        app.router.redirect_slashes = False  # a redirect would lose a token in the path
        return app

    async def _grade(self, body: GradeRequest, _: Request) -> dict[str, Any]:
        arguments = msgspec.structs.asdict(body)
        async with self._admission.turn(self._limits.wait_s or _WAIT_S):
            graded = await self._judge.grade_async(**arguments)
        self._verdicts.labels(graded["verdict"]).inc()
        return graded

    async def _reward(self, body: RewardRequest, request: Request) -> float:
        partial = request.query_params.get("partial", "false").lower()
        if partial not in ("true", "false", "1", "0"):
            raise UpsolveError("partial: expected true or false.")
        all_tests = partial in ("true", "1")
        grade = GradeRequest(body.label, body.response, all_tests=all_tests)
        graded = await self._grade(grade, request)
        try:
            return reward_of(graded, all_tests)
        except UpsolveError as fault:
            raise HTTPException(500, str(fault)) from None

    async def _run_code(self, body: RunCodeRequest, _: Request) -> RunCodeResponse:
        job = sandbox_fusion.job_for(self._judge, body)
        wait_s = self._limits.wait_s or body.compile_timeout + _RUN_CODE_WAIT_S
        async with self._admission.turn(wait_s):
            return await sandbox_fusion.run_code(self._judge, body, job)

    def _post(self, post: openapi.Post, handle: Callable[[Any, Request], Awaitable[Any]]) -> Route:
        async def endpoint(request: Request) -> Response:
            started = time.monotonic()
            try:
                with contextlib.ExitStack() as held:
                    body = _parsed(await self._body(request, held), post.request)
                    result = await _while_connected(request, handle(body, request))
                response = Response(msgspec.json.encode(result), media_type="application/json")
            except ClientDisconnect:
                response = Response(status_code=_CLIENT_GONE)
            except HTTPException as error:
                response = _refusal(error.detail, error.status_code)
                response.headers.update(error.headers or {})
            except UpsolveError as error:
                response = _refusal(str(error), 422)
            except RecursionError:  # in the body, or in JSON that one of its strings holds
                response = _refusal(_TOO_DEEP, 422)
            self._requests.labels(post.path, response.status_code).inc()
            self._seconds.labels(post.path).observe(time.monotonic() - started)
            return response

        return Route(post.path, endpoint, methods=["POST"])

    async def _body(self, request: Request, held: contextlib.ExitStack) -> bytes:
        body, limit = bytearray(), self._limits.body_mb << 20
        too_large = f"body: larger than the server's --max-body of {self._limits.body_mb} MB."
        if int(request.headers.get("content-length", 0)) > limit:
            raise HTTPException(413, too_large)
        async for piece in request.stream():
            held.enter_context(self._admission.holding(len(piece)))
            body += piece
            if len(body) > limit:
                raise HTTPException(413, too_large)
        return bytes(body)


def _get(path: str, respond: Callable[[], Response]) -> Route:
    async def endpoint(_: Request) -> Response:
        return respond()

    return Route(path, endpoint)


def _refusal(why: str, status: int) -> Response:
    detail = why[:4000].encode(errors="backslashreplace").decode()
    return JSONResponse({"detail": detail}, status)


def _parsed(body: bytes, kind: type[Any]) -> Any:
    try:
        if is_too_deep(fields := loads(body.decode("utf-8-sig"))):
            raise UpsolveError(_TOO_DEEP)
        return msgspec.convert(fields, kind)
    except msgspec.ValidationError as error:
        raise UpsolveError(f"{str(error).replace('`$.', '`')}.") from None
    except ValueError as error:
        raise UpsolveError(f"body: not valid JSON: {error}.") from None


async def _while_connected(request: Request, work: Awaitable[Any]) -> Any:
    """Cancel the work if the client disconnects, which is all that `receive` can still report."""
    task, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((task, gone), return_when=asyncio.FIRST_COMPLETED)
        if not task.done():
            raise ClientDisconnect
        return task.result()
    finally:
        task.cancel()
        gone.cancel()
