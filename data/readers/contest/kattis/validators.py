"""How a package's outputs are checked: by the default validator's flags, or its own programs."""

import re

from msgspec.structs import replace

from upsolve.data.cache import Cache
from upsolve.data.errors import UpsolveError
from upsolve.data.languages import language_name, language_of
from upsolve.data.problems import Digest, IncludedCode, Tokens, Validator
from upsolve.data.readers.contest.common import non_negative
from upsolve.data.readers.contest.kattis.package import Package
from upsolve.data.readers.contest.programs import HEADERS, Unsupported, included_code
from upsolve.data.readers.tree import Tree
from upsolve.data.text import count

_TOLERANCES = {
    "float_tolerance": ("absolute", "relative"),
    "float_absolute_tolerance": ("absolute",),
    "float_relative_tolerance": ("relative",),
}
_DOCUMENTATION = re.compile(r"readme.*|licen[cs]e.*|.*\.(md|txt)", re.IGNORECASE)


def default_validator(
    flags: tuple[str, ...], where: str, inherited: Tokens | None = None
) -> Tokens:
    checker = inherited or Tokens(ignore_case=True)
    rest = iter(flags)
    for flag in rest:
        if flag == "case_sensitive":
            checker = replace(checker, ignore_case=False)
        elif flag == "space_change_sensitive":
            checker = replace(checker, exact_space=True)
        elif flag in _TOLERANCES:
            tolerance = non_negative(next(rest, ""), flag, where)
            checker = replace(checker, **dict.fromkeys(_TOLERANCES[flag], tolerance))
        else:
            known = ", ".join(["case_sensitive", "space_change_sensitive", *_TOLERANCES])
            raise UpsolveError(f"{where}: unknown validator flag {flag!r}.", f"Known: {known}.")
    return checker


def custom_validator(package: Package, cache: Cache) -> Validator | None:
    folder = package.validator_folder
    requested = package.interactive or package.multi_pass
    requested = requested or "custom" in package.settings.validation.lower()
    # A legacy problem.yaml must ask for its validators; elsewhere it is enough that they exist.
    optional = folder == "output_validators" and package.legacy and "problem.yaml" in package.tree
    if not requested and (not folder or optional):
        return None
    layouts = _programs(package.tree.folder(folder)) if folder else []
    if not layouts:
        raise UpsolveError(
            f"{package.tree.where}: problem.yaml calls for a custom validator, but there is none.",
            "Put it in output_validator/ or output_validators/.",
        )
    passes = package.settings.limits.validation_passes if package.multi_pass else 1
    if package.multi_pass and passes < 2:
        where = package.row.at("limits", "validation_passes")
        raise UpsolveError(f"{where}: `validation_passes` must be at least 2.")
    programs = [
        {name: package.source(f"{folder}/{path}") for name, path in layout.items()}
        for layout in layouts
    ]
    return Validator(
        "testlib" if all(map(_is_testlib, programs)) else "kattis",
        tuple({name: cache.put(code) for name, code in files.items()} for files in programs),
        interactive=package.interactive,
        passes=passes,
    )


def custom_grader(package: Package, cache: Cache) -> dict[str, Digest]:
    layouts = _programs(package.tree.folder("graders"))
    if len(layouts) != 1:
        raise Unsupported(
            f"it says `grading: custom`, but has {count(len(layouts), 'program')} in graders/."
            " Put exactly one there"
        )
    return {name: cache.put(package.source(f"graders/{path}")) for name, path in layouts[0].items()}


def included(package: Package, cache: Cache) -> dict[str, IncludedCode]:
    """By language, the files of include/. A language that has none gets those of `default`."""
    by_language = {}
    for folder, tree in package.tree.folder("include").folders().items():
        texts = {name: package.source(f"include/{folder}/{name}") for name in tree}
        by_language[language_name(folder)] = included_code(language_name(folder), texts, cache)
    if stray := [name for name in package.tree.folder("include") if "/" not in name]:
        raise Unsupported(
            f"its include/{stray[0]} is not in a language's folder. Move it to include/default/"
        )
    if "default" in by_language:
        files = by_language["default"].files
        texts = {name: cache.read(digest) for name, digest in files.items()}
        languages = {language for name in files if (language := language_of(name))}
        own = {language: included_code(language, texts, cache) for language in sorted(languages)}
        return own | by_language
    return by_language | ({"default": IncludedCode({})} if by_language else {})


def _programs(tree: Tree) -> list[dict[str, str]]:
    """Each program as the names that its files get, mapped to their names in `tree`."""
    children = [name for name in tree.children() if not _DOCUMENTATION.fullmatch(name)]
    top_level = [name for name in children if name in tree]
    if tree.name == "output_validator" and top_level:
        return [{name: name for name in tree}]
    headers = {name: name for name in top_level if name.endswith(HEADERS)}
    return [
        headers | {child: child}
        if child in tree
        else headers | {name: f"{child}/{name}" for name in tree.folder(child)}
        for child in children
        if child not in headers
    ]


def _is_testlib(files: dict[str, bytes]) -> bool:
    """Whether it takes testlib's arguments, with no adapted header or script to translate."""
    header = b"".join(code for name, code in files.items() if name.endswith("testlib.h"))
    if "run" in files or re.search(rb"OK_EXIT_CODE\s+42\b|\bexit\(42\)", header):
        return False
    return any(
        re.search(rb"\bregister(TestlibCmd|Interaction)\s*\(", code)
        for name, code in files.items()
        if not name.endswith("testlib.h")
    )
