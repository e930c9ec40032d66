"""A table's column names, and the options' names matched to them."""

import difflib
import functools
import unicodedata
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from streamdepth.config.input import InputOptions
from streamdepth.errors import InputError
from streamdepth.input.names import quoted

_NAMES_SHOWN = 100


def unnamed(index: int) -> str:
    """The name of a column that has none."""
    return f"col{index}"


def distinct_names(header: Sequence[str]) -> list[str]:
    """Names for all columns: `col3` for an empty one, `flow_2` for a second `flow`."""
    names: dict[str, None] = {}
    repeats: dict[str, int] = {}
    for index, cell in enumerate(header):
        cell = " ".join(line.strip() for line in cell.strip().split("\n"))
        name = first = unicodedata.normalize("NFC", cell) or unnamed(index)
        while name in names:
            repeats[first] = repeats.get(first, 1) + 1
            name = f"{first}_{repeats[first]}"
        names[name] = None
    return list(names)


def loosely(name: str) -> str:
    """The name without the differences that people do not mean: case, spacing and width."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def matcher(patterns: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a name is among those of a `[series]` option, which may hold `*`."""

    @functools.lru_cache(maxsize=2**15)
    def matches(name: str) -> bool:
        return any(name == one or ("*" in one and fnmatchcase(name, one)) for one in patterns)

    return matches


def listed(names: Sequence[str]) -> str:
    """The names for a message, cut short if there are many."""
    more = len(names) - _NAMES_SHOWN
    return ", ".join(map(quoted, names[:_NAMES_SHOWN])) + f" and {more:,} more" * (more > 0)


def suggestion(name: str, names: Sequence[str]) -> str:
    """The end of a message about a name that matches no column."""
    spelt = {loosely(column): column for column in names}
    near = difflib.get_close_matches(loosely(name), spelt, n=1)
    return f"did you mean {quoted(spelt[near[0]])}?" if near else f"the columns are {listed(names)}"


def respelt(options: InputOptions, names: Sequence[str]) -> InputOptions:
    """The options with each name spelt as its column is, where only case and spacing differ."""
    alike: dict[str, list[str]] = {}
    for name in names:
        alike.setdefault(loosely(name), []).append(name)

    def match(name: str) -> str:
        found = alike.get(loosely(name), [])
        return found[0] if len(found) == 1 else name

    matched: dict[str, object] = {}
    for option in ("features", "ignore", "key", "time", "label", "pivot", "value"):
        if named := getattr(options, option):
            matched[option] = match(named) if isinstance(named, str) else list(map(match, named))
    return options.model_copy(update=matched)


def match_names(
    options: InputOptions, names: Sequence[str], lists: Sequence[str] = ()
) -> InputOptions:
    """As `respelt`, for a table: a name is an error unless it is a column, or within `lists`."""
    exact, items = set(names), tuple(f"{name}." for name in lists)
    options = respelt(options, names)
    # Not `ignore`: one configuration may serve files with and without the column.
    for option, name in options.needed:
        is_object = option == "value" and any(column.startswith(f"{name}.") for column in names)
        if name not in exact and not name.startswith(items) and not is_object:
            raise InputError(f"{option}: found no column {quoted(name)}; {suggestion(name, names)}")
    return options
