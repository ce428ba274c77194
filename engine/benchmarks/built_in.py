"""The built-in benchmarks. They are named, not imported, so that a command loads only one."""

from upsolve.engine.benchmarks.livecodebench_releases import LATEST, release_name
from upsolve.engine.benchmarks.spec import BenchmarkOption, BenchmarkSpec

_RELEASE = BenchmarkOption(
    "release",
    "one version (v5), a range (v4_v5) or all up to one (release_v5).",
    default=LATEST,
    picks_data=True,
    parse=release_name,
)
_COT = BenchmarkOption("cot", "chain of thought, so reasoning comes before the answer.")
_WILDCODE = (
    BenchmarkOption("split", "a docstring or prose.", ("complete", "instruct"), "complete"),
    BenchmarkOption("subset", "which tasks.", ("full", "hard"), "full", picks_data=True),
    BenchmarkOption(
        "uncalibrated",
        "put no imports or signature before an answer.",
        only_judges=True,
        off_flag="calibrated",
    ),
)
_BIGO = (
    BenchmarkOption(
        "axis",
        "which complexity. Default: that of the data.",
        ("time", "space"),
        "",
        picks_data=True,
    ),
    BenchmarkOption(
        "compatible",
        "read answers and compare classes as text.",
        only_judges=True,
        off_flag="no-compatible",
    ),
)
_PREDICT = (
    BenchmarkOption("detailed_instructions", "add that the statement's size limits do not hold."),
    BenchmarkOption("baseline", "ask no model, and always answer O(n)."),
)
_UNCONDITIONED = BenchmarkOption(
    "no_conditioning", "do not name the required class, as the baseline."
)

_PACKAGE = "upsolve.engine.benchmarks"
BUILT_IN = {
    "contest": BenchmarkSpec(f"{_PACKAGE}.contest:Contest", attempts=5),
    "livecodebench": BenchmarkSpec(f"{_PACKAGE}.livecodebench:LiveCodeBench", (_RELEASE,)),
    "wildcode": BenchmarkSpec(f"{_PACKAGE}.wildcode:WildCode", _WILDCODE, alias="bigcodebench"),
    "humaneval": BenchmarkSpec(f"{_PACKAGE}.humaneval:HumanEval"),
    "humaneval-plus": BenchmarkSpec(f"{_PACKAGE}.evalplus:HumanEvalPlus", alias="humaneval+"),
    "mbpp-plus": BenchmarkSpec(f"{_PACKAGE}.evalplus:MbppPlus", alias="mbpp+"),
    "cruxeval-input": BenchmarkSpec(f"{_PACKAGE}.cruxeval:PredictInput", (_COT,)),
    "cruxeval-output": BenchmarkSpec(f"{_PACKAGE}.cruxeval:PredictOutput", (_COT,)),
    "bigo-predict": BenchmarkSpec(
        f"{_PACKAGE}.bigo.predict:Predict", (*_BIGO, *_PREDICT), own_pass_at_k=True
    ),
    "bigo-generate": BenchmarkSpec(
        f"{_PACKAGE}.bigo.generate:Generate", (*_BIGO, _UNCONDITIONED), own_pass_at_k=True
    ),
    "bigo-rank": BenchmarkSpec(f"{_PACKAGE}.bigo.generate:Rank", _BIGO, own_pass_at_k=True),
}
