"""Which option values make scores not comparable, for caveats, `compare` and `merge`."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from upsolve.data.command_options import OPTIONS
from upsolve.data.config import JudgeConfig, RunConfig, RunTarget

Record: TypeAlias = RunConfig | JudgeConfig | RunTarget

_MACHINE_SPECIFIC = "toolchains"  # less their flags: where each machine keeps its compilers


class OptionDifference(NamedTuple):
    name: str  # as in the flag, without its dashes
    first: object
    second: object


def compared_values(record: Record) -> dict[str, object]:
    """By option, the values that a score depends on. A benchmark's own are there only if set."""
    values = {
        name: getattr(record, name)
        for name in record.__struct_fields__
        if name in OPTIONS and OPTIONS[name].compared
    }
    if isinstance(record, JudgeConfig):
        values |= _toolchain_values(record.toolchains)
    return values if isinstance(record, RunTarget) else values | record.variant


def differences(
    first: Record, second: Record, *, across_machines: bool = False
) -> list[OptionDifference]:
    ours, theirs = compared_values(first), compared_values(second)
    return [
        OptionDifference(name.replace("_", "-"), ours.get(name), theirs.get(name))
        for name in ours | theirs
        if ours.get(name) != theirs.get(name)
        and not (across_machines and name == _MACHINE_SPECIFIC)
    ]


def caveats(config: RunConfig, judge_configs: Sequence[JudgeConfig]) -> list[str]:
    """Why scores from verdicts under these judge options cannot stand beside published ones."""
    found = list(_caveats_of(config))
    by_config = [list(_caveats_of(judge_config)) for judge_config in judge_configs]
    for caveat in dict.fromkeys(caveat for caveats in by_config for caveat in caveats):
        everywhere = all(caveat in caveats for caveats in by_config)
        found.append(caveat if everywhere else f"{caveat} for some verdicts")
    for name in mixed_options(judge_configs):
        if not getattr(OPTIONS.get(name.replace("-", "_")), "caveats", None):
            found.append(f"its verdicts differ in --{name}")
    return found


def mixed_options(judge_configs: Sequence[JudgeConfig]) -> list[str]:
    """The options in which the verdicts of one run differ from each other."""
    names = (
        difference.name
        for other in judge_configs[1:]
        for difference in differences(judge_configs[0], other, across_machines=True)
    )
    return list(dict.fromkeys(names))


def shown(value: object) -> str:
    if value in (None, "", {}):
        return "not set"
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _caveats_of(record: Record) -> Iterator[str]:
    for name in record.__struct_fields__:
        if name in OPTIONS and (caveat := OPTIONS[name].caveat(getattr(record, name))):
            yield caveat


def _toolchain_values(toolchains: Mapping[str, Mapping[str, object]]) -> dict[str, object]:
    flags, others = {}, {}
    for language, overrides in toolchains.items():
        rest = dict(overrides)
        if "flags" in rest:
            flags[language] = rest.pop("flags")
        if rest:
            others[language] = rest
    return {"flags": flags, _MACHINE_SPECIFIC: others}
