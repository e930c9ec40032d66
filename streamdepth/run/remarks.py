"""What the monitors of a run found in their data, told once for all keys."""

from collections.abc import Hashable, Iterator, Sequence
from itertools import islice
from typing import Any

from streamdepth.input.columns import loosely
from streamdepth.input.names import quoted
from streamdepth.wording import counted

KEYS_SHOWN = 5
_FINDINGS_SHOWN = 10


def some_keys(keys: Sequence[object]) -> str:
    """The first few keys, and the number of the others."""
    more = len(keys) - KEYS_SHOWN
    return ", ".join(map(quoted, keys[:KEYS_SHOWN])) + f" and {more:,} more" * (more > 0)


def monitors_of(model: Any) -> dict[Hashable, Any]:
    """Each key's monitor. A model without keys has one, under None."""
    return {key: model[key] for key in model} if hasattr(model, "max_keys") else {None: model}


def describe_findings(model: Any) -> list[str]:
    """Sentences on the step, the cycles and the clock. Those that most keys share come first."""
    monitors = {key: one for key, one in monitors_of(model).items() if one.follows_time}
    holders: dict[str, list[Hashable]] = {}
    for key, monitor in monitors.items():
        for sentence in monitor.findings.describe():
            holders.setdefault(sentence.rstrip("."), []).append(key)
    if len(monitors) == 1:
        return list(holders)
    common = sorted(holders.items(), key=lambda item: -len(item[1]))
    lines = [
        f"{sentence} ({'every key' if len(keys) == len(monitors) else some_keys(keys)})"
        for sentence, keys in common[:_FINDINGS_SHOWN]
    ]
    if rest := common[_FINDINGS_SHOWN:]:
        keys = list(dict.fromkeys(key for _, keys in rest for key in keys))
        lines.append(f"{counted(len(rest), 'more finding')}, for {some_keys(keys)}")
    return lines


def still_warming(model: Any, learns: bool) -> list[str]:
    """A line on the monitors that give no verdicts yet, if there are any."""
    needs = {key: monitor.rows_until_warm for key, monitor in monitors_of(model).items()}
    cold = {key: counted(rows, "more row") for key, rows in needs.items() if rows}
    if cold and not learns:
        which = "the model" if None in cold else some_keys(list(cold))
        return [f"Not scored: {which}, with too little learned while learning is off"]
    if None in cold:
        return [f"Still warming: {cold[None]} needed before scoring starts"]
    if not cold:
        return []
    shown = (f"{quoted(key)} needs {rows}" for key, rows in islice(cold.items(), KEYS_SHOWN))
    more = len(cold) - KEYS_SHOWN
    return [
        f"Still warming: {', '.join(shown)}" + f", and {counted(more, 'other key')}" * (more > 0)
    ]


def disorder(model: Any, rows: int) -> Iterator[str]:
    """A remedy if the clock is mostly out of order in the `rows` that the model has seen."""
    found = [monitor.findings for monitor in monitors_of(model).values() if monitor.follows_time]
    if 3 * sum(findings.repeats for findings in found) > rows:
        yield (
            "many rows share their time; if they come from several machines, name the column "
            "that tells them apart with --key"
        )
    if 3 * sum(findings.steps_back + findings.stray_times for findings in found) > rows:
        yield (
            "the rows are not in order of time; give them with the oldest first, or use "
            "--config default if their order means nothing"
        )


def alike_keys(model: Any) -> Iterator[str]:
    """A sentence for each key that may be another one's misspelling."""
    spellings: dict[str, Any] = {}
    for key in monitors_of(model):
        first = spellings.setdefault(loosely(str(key)).rstrip(".,;"), key)
        if first != key:
            yield f"the keys {quoted(first)} and {quoted(key)} look alike, but have a model each"
