"""Parses a YAML mapping of limited size, with its scalars left as text."""

import yaml

from upsolve.data.errors import UpsolveError
from upsolve.data.readers.key_lines import KeyLines
from upsolve.data.readers.rows import Row

MAX_CHARS = 1 << 18
MAX_VALUES = 100_000  # with aliases written out


class _TextLoader(yaml.SafeLoader):
    """Resolves only null and `<<`: the language `no` is not false, and 0.10 keeps its zero."""

    # ruamel.yaml has no such mode: "safe" changes 0.10 and 010, and "base" ignores null and `<<`.
    yaml_implicit_resolvers = {  # noqa: RUF012
        first: [rule for rule in rules if rule[0].endswith((":null", ":merge"))]
        for first, rules in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }


def parse_yaml_mapping(text: str, where: str) -> Row:
    if len(text) > MAX_CHARS:
        raise UpsolveError(f"{where} is longer than {MAX_CHARS:,} characters.")
    try:
        loader = _TextLoader(text)
        if (root := loader.get_single_node()) is None:
            return Row({}, where)
        _check_nodes(root, where)
        fields = loader.construct_document(root) or {}
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise UpsolveError(f"{where}{line}: not valid YAML: {error.problem}.") from None
    except RecursionError:
        raise UpsolveError(f"{where} is nested too deeply.") from None
    except (yaml.YAMLError, ValueError):
        raise UpsolveError(f"{where}: not valid YAML.") from None
    if not isinstance(fields, dict):
        raise UpsolveError(f"{where}: expected lines of `key: value`.")
    return Row(fields, where, _key_lines(root))


def _key_lines(root: yaml.Node) -> KeyLines:
    nodes = [(root, KeyLines())]
    for node, lines in nodes:  # grows as it is walked
        if isinstance(node, yaml.MappingNode):
            nodes += [
                (value, lines.add(key.value, key.start_mark.line + 1)) for key, value in node.value
            ]
    return nodes[0][1]


def _check_nodes(root: yaml.Node, where: str) -> None:
    """Refuse a key with two values, of which PyYAML keeps the last, and aliases that multiply."""
    nodes = [root]
    for node in nodes:  # grows as it is walked
        if isinstance(node, yaml.SequenceNode):
            nodes += node.value
        elif isinstance(node, yaml.MappingNode):
            values: dict[str, object] = {}
            for key, value in node.value:
                nodes += key, value
                is_name = isinstance(key, yaml.ScalarNode) and key.value != "<<"
                if is_name and values.setdefault(key.value, value.value) != value.value:
                    line = key.start_mark.line + 1
                    raise UpsolveError(f"{where}, line {line}: `{key.value}` is given twice.")
        if len(nodes) > MAX_VALUES:
            raise UpsolveError(f"{where} expands to more than {MAX_VALUES:,} values.")
