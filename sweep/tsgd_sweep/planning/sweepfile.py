"""From the bytes of a sweep file to a tree whose leaves are all text.

Nothing is typed here: YAML would make `1e-4` a string and `no` a boolean. The workload types it.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from ruamel.yaml import YAML, events
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.reader import ReaderError

from tsgd_sweep import limits
from tsgd_sweep.errors import InvalidInput, TooLarge, quoted, suggest

Tree = str | list["Tree"] | dict[str, "Tree"]
Branch = dict[str, Tree]

FILE = "sweep file"
FIXES = {rb"^```": "Remove the ``` lines", rb"^\s*//": "A comment starts with #, not //"}
KEYS = ["name", "description", "workload", "method", "trials", "seeds", "max_runs"]
KEYS += ["parameters", "baseline", "variants", "metric", "tolerance", "pruner"]
KEYS += ["priority", "max_hours", "reuse", "keep_weights", "sampler_seed", "paper"]


class Change(NamedTuple):
    """An override of one parameter. Which one its name means depends on the workload."""

    section: str  # `parameters` or `baseline`.
    name: str
    value: Tree


def read(content: bytes) -> Branch:
    """Parse YAML or JSON."""
    tree = _parse(content, FILE)
    if tree == "":
        raise InvalidInput(FILE, "it is empty. Start from a preset: tsgd-sweep presets")
    if not isinstance(tree, dict):
        raise InvalidInput(
            FILE,
            f"expected lines such as 'parameters:', not {quoted(tree)}. "
            "With curl, send a file as --data-binary @FILE.",
        )
    return branch(tree, "", KEYS)


def override(top: Branch, overrides: Iterable[str]) -> list[Change]:
    """Apply overrides of the form KEY=VALUE to the file's keys, and return those of parameters."""
    changes: list[Change] = []
    for text in overrides:
        section, name, value = _parse_override(text)
        if not section and canonical(name) in KEYS:
            top[canonical(name)] = value
            changes = [change for change in changes if change.section != canonical(name)]
        elif section == "metric":
            present = top.get(section, {})
            present = {"name": present} if isinstance(present, str) else present
            top[section] = branch(present, section) | {canonical(name): value}
        else:
            changes.append(Change(section or "parameters", name, value))
    return changes


def branch(tree: Tree, field: str, known: Iterable[str] | None = None) -> Branch:
    """A mapping with its keys in their one spelling, each of which must be `known`."""
    if tree in ("", "null"):
        return {}
    if not isinstance(tree, dict):
        raise InvalidInput(field, f"expected lines of 'key: value', not {quoted(tree)}.")
    names = None if known is None else list(known)
    result: Branch = {}
    for key, value in tree.items():
        place = f"{field}.{quoted(key)[1:-1]}".removeprefix(".")
        name = canonical(key) if names is None else _meant(key, names, place, at_top=not field)
        if name in result:
            raise InvalidInput(place, "it is given twice. Keep one.")
        result[name] = value
    return result


def _meant(key: str, names: list[str], place: str, at_top: bool) -> str:
    """The name that is spelled exactly so; or else the only one that differs just in its form."""
    if key.strip() in names:
        return key.strip()
    match [name for name in names if canonical(name) == canonical(key)]:
        case [name]:
            return name
        case []:
            stray = " A workload's parameters go under 'parameters:'." if at_top else ""
            raise InvalidInput(place, f"unknown key. {suggest(canonical(key), names)}{stray}")
        case several:
            raise InvalidInput(place, f"it could be {' or '.join(several)}. Spell it as one.")


def canonical(key: str) -> str:
    name = key.strip().lower().replace("-", "_")
    return "gamma" if name == "γ" else name


def _parse_override(override: str) -> Change:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise InvalidInput("set", f"expected KEY=VALUE, as in epochs=10, not {quoted(override)}.")
    section, _, name = key.strip().rpartition(".")
    if (section := canonical(section)) not in ("", "parameters", "baseline", "metric"):
        raise InvalidInput(
            "set", f"{quoted(key)} is not a key. Set a parameter whole: ur={{min: 0.1, max: 1}}"
        )
    # A name is free text, in which YAML would find syntax.
    if not section and canonical(name) in ("name", "description"):
        return Change(section, name, text)
    return Change(section, name, _parse(text.encode(errors="surrogatepass"), f"set {quoted(key)}"))


def _parse(content: bytes, field: str) -> Tree:
    if len(content) > limits.SWEEP_FILE_BYTES:
        raise TooLarge(field, f"it is larger than {limits.SWEEP_FILE_BYTES // 1024} KiB.")
    try:
        # JSON first: its tab indents and surrogate pairs are not YAML to this parser.
        parsed = json.loads(
            content, parse_int=str, parse_float=str, parse_constant=str, object_pairs_hook=tuple
        )
    except (ValueError, RecursionError):
        return _parse_yaml(content, field)
    return _from_json(parsed, field, depth=0)


def _check_depth(depth: int, field: str) -> None:
    if depth > limits.NESTING:
        raise InvalidInput(field, f"it nests deeper than {limits.NESTING} levels. Flatten it.")


def _from_json(node: Any, field: str, depth: int) -> Tree:
    _check_depth(depth, field)
    if isinstance(node, list):
        return [_from_json(item, field, depth + 1) for item in node]
    if not isinstance(node, tuple):
        return node if isinstance(node, str) else json.dumps(node)
    result: Branch = {}
    for key, value in node:
        if key in result:
            raise InvalidInput(field, f"the key {quoted(key)} is given twice. Keep one.")
        result[key] = _from_json(value, field, depth + 1)
    return result


def _parse_yaml(content: bytes, field: str) -> Tree:
    try:
        # Text pasted from a web page often has no-break spaces, which look like any other.
        stream = YAML(typ="base", pure=True).parse(content.replace("\xa0".encode(), b" "))
        documents = [tree for tree in _YamlReader(stream, field).documents() if tree != ""]
    except ReaderError as error:
        raise InvalidInput(
            field, f"position {error.position} is not UTF-8 text. Save the file as UTF-8."
        ) from None
    except MarkedYAMLError as error:
        line = error.problem_mark.line + 1
        fix = "Indent with spaces" if "\\t" in error.problem else "Check the syntax there"
        for pattern, known in FIXES.items():
            fix = known if re.search(pattern, content, re.MULTILINE) else fix
        raise InvalidInput(f"{field}, line {line}", f"{error.problem}. {fix}.") from None
    except (YAMLError, ValueError, OverflowError, AssertionError):
        # ruamel lets these through for an escape beyond Unicode, or an unknown %YAML version.
        raise InvalidInput(field, "it is neither YAML nor JSON. Check its syntax.") from None
    if len(documents) > 1:
        raise InvalidInput(field, "it holds several documents. Submit one sweep at a time.")
    return documents[0] if documents else ""


class _YamlReader:
    """Builds the tree from the parser's events, so that a limit stops it at once."""

    def __init__(self, stream: Iterator[Any], field: str) -> None:
        self._stream = stream
        self._field = field
        self._anchors: dict[str, Tree] = {}
        self._aliases = 0

    def documents(self) -> Iterator[Tree]:
        for event in self._stream:
            if isinstance(event, events.NodeEvent):
                yield self._node(event, depth=0)

    def _place(self, event: Any) -> str:
        return f"{self._field}, line {event.start_mark.line + 1}"

    def _children(self) -> Iterator[Any]:
        while not isinstance(event := next(self._stream), events.CollectionEndEvent):
            yield event

    def _node(self, event: Any, depth: int) -> Tree:
        _check_depth(depth, self._place(event))
        if isinstance(event, events.AliasEvent):
            return self._alias(event)
        tree: Tree
        if isinstance(event, events.ScalarEvent):
            tree = str(event.value)
        elif isinstance(event, events.SequenceStartEvent):
            tree = self._sequence(depth)
        else:
            tree = self._mapping(depth)
        if event.anchor:
            self._anchors[event.anchor] = tree
        return tree

    def _alias(self, event: Any) -> Tree:
        self._aliases += 1
        if self._aliases > limits.ALIASES:
            raise InvalidInput(self._place(event), f"use at most {limits.ALIASES} aliases.")
        if event.anchor not in self._anchors:
            raise InvalidInput(
                self._place(event), f"no anchor {quoted(event.anchor)} is complete before this."
            )
        return self._anchors[event.anchor]

    def _sequence(self, depth: int) -> list[Tree]:
        children = [(child, self._node(child, depth + 1)) for child in self._children()]
        # In [0,05, 0,1] YAML sees four whole numbers. The author's own spacing tells otherwise.
        gaps = {
            right.start_mark.index - left.end_mark.index: (left, right)
            for (left, _), (right, _) in itertools.pairwise(children)
            if isinstance(left, events.ScalarEvent) and isinstance(right, events.ScalarEvent)
        }
        if 1 in gaps:
            joined = ",".join(event.value for event in gaps[1])
            if re.fullmatch(r"-?\d+,\d+" if len(gaps) > 1 else r"-?\d+,0\d+", joined):
                raise InvalidInput(
                    self._place(gaps[1][0]),
                    f"{joined} could be one number or two. Write decimals with a point, no "
                    "thousands separator, and a space after each comma.",
                )
        return [tree for _, tree in children]

    def _mapping(self, depth: int) -> Branch:
        result: Branch = {}
        for child in self._children():
            key = self._node(child, depth + 1)
            if not isinstance(key, str):
                raise InvalidInput(self._place(child), "a key must be a name.")
            if key in result:
                raise InvalidInput(
                    self._place(child), f"the key {quoted(key)} is given twice. Keep one."
                )
            result[key] = self._node(next(self._stream), depth + 1)
        return result
