"""A package's files, with its settings from problem.yaml and domjudge-problem.ini."""

import difflib
import re
from dataclasses import dataclass

from msgspec import Struct

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.key_lines import KeyLines
from upsolve.data.readers.leniency import fold
from upsolve.data.readers.rows import Row
from upsolve.data.readers.tree import Tree
from upsolve.data.text import UTF16_BOMS, decoded, storable

# The keys of problem.yaml that no verdict depends on.
_DESCRIPTIVE = (
    *("name", "keywords", "uuid", "version", "author", "credits", "source", "source_url"),
    *("license", "rights_owner", "embargo_until", "languages", "allow_file_writing"),
)
# Keys that would change verdicts if they stood in their place.
_MISPLACED = {
    "timelimit": "`time_limit` under `limits`",
    **dict.fromkeys(("memory", "memorylimit"), "`memory` under `limits`"),
    "timemultiplier": "`time_multiplier` under `limits`",
    **dict.fromkeys(("outputvalidatorflags", "outputvalidatorargs"), "`validator_flags`"),
}


class _Multipliers(Struct, frozen=True):
    ac_to_time_limit: float | None = None
    time_limit_to_tle: float = 1.5


class _Limits(Struct, frozen=True):
    time_limit: str = ""
    time_multiplier: float | None = None
    time_multipliers: _Multipliers = _Multipliers()
    time_resolution: float = 1.0
    memory: str = "2048"
    output: str = "8"
    validation_passes: int = 2


class _Grading(Struct, frozen=True):
    objective: str = "max"


class Settings(Struct, frozen=True):
    problem_format_version: str = "legacy"
    name: str | dict[str, str] = ""
    type: str | list[str] = ""
    validation: str = ""
    validator_flags: str | list[str] = ""
    keywords: str | list[str] = ""
    languages: str | list[str] = ""
    limits: _Limits = _Limits()
    grading: _Grading = _Grading()
    scoring: _Grading = _Grading()  # a later spelling of `grading`
    constants: dict[str, str | dict[str, str]] = {}


@dataclass(frozen=True)
class Package:
    tree: Tree
    settings: Settings
    row: Row  # of problem.yaml
    domjudge: Row
    notes: tuple[str, ...]

    @classmethod
    def load(cls, tree: Tree) -> "Package":
        def text(name: str) -> str:
            return tree.text(name, "strict") if name in tree else ""

        row = _yaml_row(text("problem.yaml"), f"{tree.where}/problem.yaml")
        row, notes = _without_misspelt_keys(row)
        settings = row.parse(Settings, options=True)
        domjudge = _ini_row(text("domjudge-problem.ini"), f"{tree.where}/domjudge-problem.ini")
        return cls(tree, settings, row, domjudge, notes)

    @property
    def legacy(self) -> bool:
        return self.settings.problem_format_version.lower().startswith("legacy")

    @property
    def kinds(self) -> set[str]:
        """The problem's types, in the current format's words."""
        validation = self.settings.validation.lower().split()
        kinds = {kind.lower() for kind in words(self.settings.type)}
        kinds |= {"scoring" if word == "score" else word for word in validation}
        return kinds - {"default", "custom"}

    @property
    def interactive(self) -> bool:
        return "interactive" in self.kinds

    @property
    def multi_pass(self) -> bool:
        return "multi-pass" in self.kinds

    @property
    def has_dialogues(self) -> bool:
        """Whether its samples are shown as logs, since their files are for the validator alone."""
        has_logs = any(name.endswith(".interaction") for name in self.tree.folder("data/sample"))
        return self.interactive or (self.multi_pass and has_logs)

    @property
    def validator_folder(self) -> str | None:
        folders = ("output_validator", "output_validators")
        return next((name for name in self.tree.children() if name in folders), None)

    def fill(self, text: str) -> str:
        """Replace each `{{name}}` that is one of the package's constants."""

        def value(match: re.Match[str]) -> str:
            constant = self.settings.constants.get(match[1], {})
            variants = {"value": constant} if isinstance(constant, str) else constant
            return storable(variants.get(match[2] or "value", match[0]))

        return re.sub(r"\{\{(\w+)(?:\.(\w+))?\}\}", value, text)

    def source(self, name: str) -> bytes:
        """A program's file with its constants filled in. A binary file is left as it is."""
        content = self.tree.read(name)
        if content.startswith(UTF16_BOMS):  # text, though it has NUL bytes
            content = self.tree.text(name).encode()
        if b"\0" in content:
            return content
        text = decoded(content, name, "surrogateescape").replace("\r\n", "\n")
        return self.fill(text).encode("utf-8", "surrogateescape")

    def yaml(self, name: str) -> Row:
        text = self.fill(self.tree.text(name, "strict")) if name in self.tree else ""
        return _yaml_row(text, f"{self.tree.where}/{name}")


def words(value: str | list[str]) -> tuple[str, ...]:
    return tuple(value.split() if isinstance(value, str) else map(storable, value))


def _without_misspelt_keys(row: Row) -> tuple[Row, tuple[str, ...]]:
    """Leave out, with a note, what is misspelt but harmless. The rest is for parsing to refuse."""
    known = {fold(name): name for name in (*_DESCRIPTIVE, *Settings.__struct_fields__)}
    fields, notes = dict(row.fields), []
    for key in row.fields:
        anagrams = [name for name in known if sorted(name) == sorted(fold(key))]
        close = anagrams or difflib.get_close_matches(fold(key), known, 1, 0.85)
        if fold(key) in known:
            continue
        meant = known[close[0]] if close else ""
        if fold(key) in _MISPLACED or (meant and meant not in _DESCRIPTIVE):
            raise UpsolveError(
                f"{row.at(key)}: there is no option called `{key}`.",
                f"Did you mean {_MISPLACED.get(fold(key), f'`{meant}`')}?",
            )
        del fields[key]
        note = f"problem.yaml has no option called `{key}`, so it is ignored"
        notes.append(f"{note}. Is it `{meant}`?" if meant else note)
    return Row(fields, row.where, row.lines), tuple(notes)


def _ini_row(text: str, where: str) -> Row:
    fields, lines = {}, KeyLines()
    for number, line in enumerate(text.split("\n"), 1):
        if pair := re.match(r"[ \t]*([\w-]+)[ \t]*=(.*)", line):
            fields[pair[1].lower()] = re.sub(r"""^(['"])(.*)\1$""", r"\2", pair[2].strip())
            lines.add(pair[1], number)
    return Row(fields, where, lines)


def _yaml_row(text: str, where: str) -> Row:
    if not text:
        return Row({}, where)
    from upsolve.data.readers.yaml_mapping import parse_yaml_mapping  # PyYAML is slow to import

    return parse_yaml_mapping(text, where)
