"""The options that are stored, each declared in the record whose lifetime it has.

`RunConfig` and `JudgeConfig` are hashed. A new field with a default is safe in both. Renaming or
reordering a field, or changing its default, makes stored runs buy or judge their replies again.
"""

from typing import Annotated, Any, Literal, TypeAlias

from msgspec import Meta, Struct, field
from msgspec.structs import force_setattr

from upsolve.data.marks import declared_family
from upsolve.data.option import FormField, Option, Section
from upsolve.data.shards import Shard

Count: TypeAlias = Annotated[int, Meta(ge=1, le=1_000_000)]
Positive: TypeAlias = Annotated[float, Meta(gt=0, le=1e9)]
Temperature: TypeAlias = Annotated[float, Meta(ge=0, le=100)]
Price: TypeAlias = tuple[float, float]  # for a million tokens, in and out
Api: TypeAlias = Literal["chat", "responses", "messages"]
Variant: TypeAlias = dict[str, str | bool]  # a benchmark's own options, less those at default

MAIN, REQUEST, AGENT = Section.MAIN, Section.REQUEST, Section.AGENT
ASKING, JUDGING, COMPILERS = Section.ASKING, Section.JUDGING, Section.COMPILERS
_TOOL_TIME_S = 300.0
_SERVERS_OWN = "else the server's default"


class RunConfig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What shapes a run's replies. With the data set, this is the run's identity."""

    benchmark: str
    variant: Variant = {}
    source: Literal["model", "answers", "solutions", "imported"] = "model"
    imported: str = ""  # the hash of what an imported file holds
    model: str = ""  # for answers made elsewhere, their hash
    name: Annotated[
        str,
        Option(
            MAIN,
            "LABEL",
            "A name that tells runs of one model apart, such as checkpoints.",
            commands=("run", "judge"),
        ),
    ] = ""
    language: Annotated[
        str,
        Option(
            MAIN,
            "cpp|python|java|c|rust",
            "The language that programs are written in.",
            default_text="cpp",
            commands=("run", "judge", "check"),
            compared=True,
            form=FormField(5, "Language", "cpp, python, java, c or rust"),
        ),
    ] = ""
    prompt: Annotated[  # given as a file, and stored as its text
        str,
        Option(
            REQUEST, "FILE", "A Jinja template for the first message.", is_path=True, compared=True
        ),
    ] = ""
    feedback: Annotated[
        Literal["examples", "complexity", "full"],
        Option(
            REQUEST,
            "examples|complexity|full",
            "complexity also tells the model a TLE's measured class, and full its hidden tests.",
            compared=True,
            caveats={"full": "hidden tests were fed back"},
        ),
    ] = "examples"
    temperature: Annotated[
        Temperature | None,
        Option(
            REQUEST,
            "T",
            "The sampling temperature.",
            default_text="the server's",
            compared=True,
            form=FormField(9, "Temperature", _SERVERS_OWN),
        ),
    ] = None
    top_p: Annotated[
        Annotated[float, Meta(ge=0, le=1)] | None,
        Option(
            REQUEST,
            "P",
            "Nucleus sampling.",
            default_text="the server's",
            compared=True,
            form=FormField(10, "Top-p", _SERVERS_OWN),
        ),
    ] = None
    max_tokens: Annotated[
        Annotated[int, Meta(ge=1)] | None,
        Option(
            REQUEST,
            "N",
            "The most tokens in a reply, reasoning included.",
            default_text="the server's",
            compared=True,
            form=FormField(11, "Max tokens", _SERVERS_OWN),
        ),
    ] = None
    repair_temperature: Annotated[
        Temperature | None,
        Option(REQUEST, "T", "The temperature for attempts after the first.", compared=True),
    ] = None
    reasoning_effort: Annotated[
        str,
        Option(
            REQUEST,
            "LEVEL",
            "How hard the model thinks, such as low, medium or high.",
            compared=True,
            form=FormField(12, "Effort", "of reasoning: low, medium or high"),
        ),
    ] = ""
    system: Annotated[str, Option(REQUEST, "TEXT", "A system message.", compared=True)] = ""
    extra_body: Annotated[
        dict[str, Any],
        Option(
            REQUEST,
            "JSON",
            "More fields for each request. A field set to null is left out.",
            compared=True,
        ),
    ] = {}
    completions: Annotated[
        bool,
        Option(
            REQUEST,
            "",
            "Let a base model continue the prompt, with no chat template.",
            compared=True,
        ),
    ] = False
    stop: Annotated[
        tuple[Annotated[str, Meta(min_length=1)], ...],
        Option(
            REQUEST,
            "TEXT",
            "Text that ends a reply; \\n is a newline.",
            repeats=True,
            has_newlines=True,
            compared=True,
        ),
    ] = ()
    agent: Annotated[
        bool,
        Option(
            AGENT,
            "",
            "Let the model run its programs before it submits them.",
            compared=True,
            caveats={True: "the model ran code as an agent"},
        ),
    ] = False
    tool_time: Annotated[
        Positive,
        Option(AGENT, "S", "Seconds that a sample's trial runs may take in all.", compared=True),
    ] = _TOOL_TIME_S
    api: Annotated[
        Api,
        Option(
            REQUEST,
            "chat|responses|messages",
            "Chat Completions, OpenAI's Responses or Anthropic's Messages.",
            default_text="chat, unless --agent or --batch needs the provider's own",
            compared=True,
        ),
    ] = "chat"

    def __post_init__(self) -> None:
        if self.tool_time == _TOOL_TIME_S:  # msgspec leaves out only the default object itself
            force_setattr(self, "tool_time", _TOOL_TIME_S)


class JudgeConfig(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What shapes a verdict, besides the problem. Each judgement records the one it was under."""

    sandbox: Annotated[
        Literal["auto", "bwrap", "landlock", "none"],
        Option(JUDGING, "auto|bwrap|landlock|none", "How programs are confined."),
    ] = "auto"
    all_tests: Annotated[
        bool, Option(JUDGING, "", "Go on after the first failing test.", off_flag="no-all-tests")
    ] = False
    time_factor: Annotated[
        Positive,
        Option(
            JUDGING,
            "X",
            "Multiply every time limit.",
            compared=True,
            caveats={...: "time limits were multiplied by {:g}"},
        ),
    ] = 1.0
    ignore_time_limits: Annotated[
        bool,
        Option(
            JUDGING,
            "",
            "Stop a program only after 30 s, or ten times its limit.",
            off_flag="keep-time-limits",
            compared=True,
            caveats={True: "time limits were ignored"},
        ),
    ] = False
    testlib: Annotated[  # given as a file, and stored as its digest
        str, Option(JUDGING, "FILE", "testlib.h, for checkers that include it.", is_path=True)
    ] = ""
    toolchains: Annotated[  # given as a file, and stored by language as what is not built in
        dict[str, dict[str, Any]],
        Option(
            COMPILERS,
            "FILE",
            "A TOML file that changes or adds languages.",
            is_path=True,
            compared=True,
        ),
    ] = {}
    variant: Variant = {}
    marks: Annotated[
        tuple[str, ...],
        Option(
            JUDGING,
            "KIND=MARKS",
            "A model's special tokens: thinking=OPEN...CLOSE, answer=OPEN...CLOSE or end=TOKEN.",
            flag_name="mark",
            repeats=True,
            compared=True,
        ),
    ] = ()

    def __post_init__(self) -> None:
        force_setattr(self, "marks", tuple(filter(None, self.marks)))  # an empty one clears them
        for mark in self.marks:
            declared_family(mark)


class RunTarget(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """The most that any command has asked of a run."""

    samples: Annotated[
        Count,
        Option(
            MAIN,
            "N",
            "Independent conversations for each problem.",
            commands=("run", "resume"),
            compared=True,
            form=FormField(6, "Samples", "independent conversations for each problem"),
        ),
    ] = 1
    attempts: Annotated[
        Count,
        Option(
            MAIN,
            "N",
            "Answers that each sample may submit, the first included.",
            commands=("run", "resume"),
            compared=True,
            form=FormField(7, "Attempts", "answers in each, the first included"),
        ),
    ] = 1
    until_solved: Annotated[
        bool,
        Option(
            MAIN,
            "",
            "Take a problem's samples one by one, and stop at the first success.",
            commands=("run",),
            compared=True,
        ),
    ] = False
    turns: Annotated[
        Count,
        Option(
            AGENT,
            "N",
            "The most replies in an agent's sample.",
            commands=("run", "resume"),
            compared=True,
        ),
    ] = 30
    shards: tuple[Shard, ...] = ()  # those that this database holds; none if it was not split


class DataSource(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Where a run's problems were last read."""

    location: Annotated[
        str,
        Option(
            MAIN,
            "PATH",
            "A file, a folder or hf:OWNER/NAME[:SPLIT].",
            default_text="the published data",
            is_path=True,
            form=FormField(1, "Data", "a file, a folder or hf:OWNER/NAME; else the published set"),
        ),
    ] = field(default="", name="data")
    revision: str = ""  # the commit of data on the Hub
    size: int = field(default=0, name="data_size")  # problems in the whole data set
    outdated: int = 0  # problems of the run that the data has since removed or reworded
    tests_changed: bool = False  # since some of the run's verdicts were made
    earlier_locations: tuple[str, ...] = ()
    earlier_hashes: tuple[str, ...] = ()


class ExecutionOptions(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """How replies are asked for and judged. None of it changes a reply or a verdict."""

    script: str = ""  # the file of a replayed model
    plugin_file: str = ""  # only ever shown, never loaded: a database may be someone else's
    base_url: Annotated[
        str,
        Option(
            ASKING,
            "URL",
            "An OpenAI-compatible server. Several share the load.",
            repeats=True,
            form=FormField(3, "Server", "an OpenAI-compatible URL: http://localhost:8000/v1"),
        ),
    ] = ""
    replicas: tuple[str, ...] = ()  # the values of --base-url after the first
    price: Annotated[
        Price | None,
        Option(
            ASKING,
            "[MODEL=]IN,OUT",
            "The price of a million input and output tokens.",
            default_text="the server's charge, or the built-in table",
            repeats=True,
        ),
    ] = None
    batch: Annotated[
        bool,
        Option(
            ASKING,
            "",
            "Use the provider's batch API: half the price, within a day.",
            off_flag="no-batch",
        ),
    ] = False
    poll: Annotated[
        Positive | None,
        Option(
            ASKING,
            "S",
            "Seconds between checks of a batch's state.",
            default_text="1, rising to 60",
        ),
    ] = None
    stream: Annotated[
        bool, Option(ASKING, "", "Read replies as they are written.", off_flag="no-stream")
    ] = True
    idle_timeout: Annotated[
        Positive, Option(ASKING, "S", "Seconds to wait for the next token of a reply.")
    ] = 3600.0
    timeout: Annotated[
        Positive | None,
        Option(ASKING, "S", "Seconds to wait for a whole reply.", default_text="no limit"),
    ] = None
    retries: Annotated[
        int, Meta(ge=0), Option(ASKING, "N", "Further tries after a failed request.")
    ] = 7
    concurrency: Annotated[Count, Option(ASKING, "N", "Requests in flight.")] = 16
    workers: Annotated[
        Annotated[int, Meta(ge=1, le=4096)] | None,
        Option(
            JUDGING,
            "N",
            "Programs judged at once.",
            default_text="one for each core",
            whole_command=True,
        ),
    ] = None
