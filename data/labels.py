"""Labels that tell runs apart: a name, then the settings in which runs of that name differ."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from pathlib import PurePath
from typing import Any, NamedTuple, TypeAlias

import msgspec

from upsolve.data.cache import fingerprint
from upsolve.data.config import RunConfig

Settings: TypeAlias = dict[str, Any]  # by option. Those at their default are left out

_SHORT_NAMES = {"temperature": "t", "repair_temperature": "repair_t", "reasoning_effort": "effort"}
_SELF_EXPLAINING = ("model", "language", "data", "split", "subset", "axis", "release")
_NOT_SETTINGS = ("benchmark", "variant", "source", "imported", "name", "extra_body")
_LONGEST_VALUE = 24


class Subject(NamedTuple):
    """What a run's label is made from."""

    id: int
    name: str
    config: RunConfig
    data_hash: str = ""
    location: str = ""
    renamed: str = ""

    @property
    def title(self) -> str:
        return self.renamed or self.name


def settings_of(subjects: Sequence[Subject]) -> dict[int, Settings]:
    """By run. The fields of --extra-body count as settings, and so does the data's file name."""
    files: dict[str, str] = {}  # one name for each data set, wherever it was read
    found = {}
    for subject in subjects:
        config, fields = subject.config, msgspec.to_builtins(subject.config)
        settings = {name: fields[name] for name in fields if name not in _NOT_SETTINGS}
        settings = dict(_leaves(config.extra_body)) | settings | config.variant
        if config.source not in ("model", "imported"):
            settings.pop("model", None)  # it is a hash of the answers
        if config.prompt:
            settings["prompt"] = fingerprint(config.prompt)[:4]
        if subject.location:
            settings["data"] = files.setdefault(subject.data_hash, PurePath(subject.location).name)
        found[subject.id] = settings
    return found


def differing(subjects: Iterable[Subject], settings: Mapping[int, Settings]) -> list[str]:
    """The settings in which some of these runs differ from others on the same benchmark."""
    firsts: dict[str, Settings] = {}
    names: set[str] = set()
    for subject in subjects:
        own = settings[subject.id]
        first = firsts.setdefault(subject.config.benchmark, own)
        names |= {name for name in first | own if first.get(name) != own.get(name)}
    return sorted(names, key=lambda name: (name not in _SHORT_NAMES, name))


def labels_of(
    subjects: Sequence[Subject], *, shown: Sequence[str] = (), without: Collection[str] = ()
) -> dict[int, str]:
    """By run. No label has the settings `without`. All have those `shown`, unless renamed.

    A run that nothing tells from an earlier one, as after --new, gets its number.
    """
    settings, namesakes = settings_of(subjects), defaultdict(list)
    for subject in subjects:  # a renamed run still counts for its old name, whose labels so stay
        for title in {subject.name, subject.title}:
            namesakes[title].append(subject)
    names = {title: differing(group, settings) for title, group in namesakes.items()}
    labels, taken = {}, set()
    for subject in subjects:
        own, title = settings[subject.id], subject.title
        parts = [
            setting_text(name, own[name])
            for name in dict.fromkeys([*names[title], *(() if subject.renamed else shown)])
            if name in own and name not in without and not (name == "agent" and name in title)
        ]
        label = " ".join([title, *parts])
        place = label, subject.config.benchmark, *(str(own.get(name)) for name in without)
        labels[subject.id] = f"{label} #{subject.id}" if place in taken else label
        taken.add(place)
    return labels


def setting_text(name: str, value: object) -> str:
    if value is True:
        return name
    if name in _SELF_EXPLAINING:
        return value_text(value)
    return f"{_SHORT_NAMES.get(name, name)}={short_value(value)}"


def value_text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.10g}"
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def short_value(value: object) -> str:
    """Long texts often begin alike, so a hash stands for the rest."""
    text = "not set" if value is None else value_text(value)
    return text if len(text) <= _LONGEST_VALUE else f"{text[:12]}…{fingerprint(text)[:4]}"


def _leaves(body: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for name, value in body.items():
        yield from _leaves(value) if isinstance(value, dict) else [(name, value)]
