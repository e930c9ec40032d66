"""Rewrites a query so that it answers only where a new sample lies behind the answer.

Prometheus repeats a series' last sample for five minutes, and `rate` is too low while either end of
its range lies in a gap. Neither is a reading. Only the selectors need finding, so the text is
scanned and otherwise left as it is, which lets the functions of any version or dialect through.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

from streamdepth.durations import parse_duration

_EXTRAPOLATING = ("rate", "increase", "delta")
_STRING = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|`[^`]*`"""
_NAME = r"[a-zA-Z_:][\w:]*+"
_MATCHERS = rf"\{{(?:{_STRING}|[^}}\"'`])*+\}}"
_LABELS = rf"\((?:{_STRING}|[^)\"'`])*+\)"
_COMMENT = re.compile(rf"({_STRING})|#[^\n]*")
_TOKEN = re.compile(
    rf"""
      (?i:by|without|on|ignoring|group_left|group_right) \s* {_LABELS}
    | (?i:and|or|unless|bool|atan2|offset|group_left|group_right|inf|nan) (?![\w:])
    | {_NAME} (?= \s+ (?i:by|without) \s* \( )
    | (?P<open> (?P<function>{_NAME})? \s* \( )
    | (?P<close> \) )
    | (?P<selector> (?P<metric>{_NAME}) (?:\s*{_MATCHERS})? | {_MATCHERS} )
      (?P<range> \s* \[[^\]]*\] )?
      (?P<shifted> (?= \s* (?:@|(?i:offset)\b) ) )?
    | {_STRING} | \[[^\]]*\] | \d[\w.]*
    """,
    re.VERBOSE,
)


class _Use(NamedTuple):
    """A selector, and the span that stands for it: itself, or the call that takes its range."""

    metric: str
    selector: str
    start: int
    stop: int
    rate_range_ms: int  # 0 unless the call takes a rate over the whole range


def fresh_only(query: str, step_ms: int) -> str:
    """The query's own values, at the steps in which any of its metrics got a sample."""
    query = _without_comments(query)
    by_metric = defaultdict(list)
    for use in _uses(query):
        by_metric[use.metric].append(use)
    if not by_metric:
        return query
    # The values come from the query itself: a sum over only the fresh series would be too small.
    tests = (f"({_restricted(query, uses, step_ms)})" for uses in by_metric.values())
    return f"({query}) and ({' or '.join(tests)})"


def of_keys(query: str, labels: Sequence[str], keys: Iterable[Sequence[str]]) -> str:
    """The query's series whose `labels` have one of these sets of values."""
    wanted = []
    for values in keys:
        series = "vector(1)"
        for label, value in zip(labels, values, strict=True):
            replacement = _literal(value.replace("$", "$$"))
            series = f'label_replace({series}, {_literal(label)}, {replacement}, "", "")'
        wanted.append(series)
    return f"({query}) and on ({', '.join(map(_label, labels))}) ({' or '.join(wanted)})"


def narrowed(query: str, labels: Sequence[str], keys: Iterable[Sequence[str]]) -> str:
    """A query that loads no other keys' samples. It tells when the keys have values, not which."""
    if re.search("label_replace|label_join|count_values", query):
        return query  # The key's labels may not be those of the samples.
    matchers = "".join(
        f"{_label(label)}=~{_literal('|'.join([*map(re.escape, values), '']))},"
        for label, values in zip(labels, zip(*keys, strict=True), strict=True)
    )

    def narrow(token: re.Match[str]) -> str:
        if not token["selector"]:
            return token[0]
        metric, _, own = token["selector"].partition("{")
        return f"{metric}{{{matchers}{own or '}'}{token['range'] or ''}"

    return _TOKEN.sub(narrow, _without_comments(query))


def _without_comments(query: str) -> str:
    return _COMMENT.sub(lambda match: match[1] or "", query)


def _uses(query: str) -> Iterator[_Use]:
    """The selectors that read the present, but for those whose absence is what is asked."""
    calls: list[tuple[re.Match[str], list[re.Match[str]]]] = []  # each with its range selectors
    for token in _TOKEN.finditer(query):
        if token["open"]:
            calls.append((token, []))
        elif token["close"] and calls:
            call, ranges = calls.pop()
            if call["function"]:
                yield from (
                    _use(one, call.start(), token.end(), call["function"]) for one in ranges[:1]
                )
        elif token["selector"] and token["shifted"] is None:
            if any((call["function"] or "").startswith("absent") for call, _ in calls):
                continue
            if not token["range"]:
                yield _use(token, *token.span())
            elif calls:
                calls[-1][1].append(token)


def _use(token: re.Match[str], start: int, stop: int, function: str = "") -> _Use:
    range_ms = 0
    if function in _EXTRAPOLATING:
        with suppress(ValueError):  # A subquery, or a range that is computed.
            range_ms = round(1000 * parse_duration(token["range"].strip()[1:-1]).total_seconds())
    return _Use(token["metric"] or token["selector"], token["selector"], start, stop, range_ms)


def _restricted(query: str, uses: list[_Use], step_ms: int) -> str:
    untouched = len(query)
    for use in sorted(uses, key=lambda use: -use.stop):
        if use.stop <= untouched:  # One inside another's call is covered by that.
            text = _while_fresh(query[use.start : use.stop], use, step_ms)
            query, untouched = query[: use.start] + text + query[use.stop :], use.start
    return query


def _while_fresh(text: str, use: _Use, step_ms: int) -> str:
    fresh = f"last_over_time({use.selector}[{step_ms}ms])"
    if text == use.selector:
        return fresh
    if not (edge_ms := min(2 * step_ms, use.rate_range_ms // 2)):
        return f"({text} and {fresh})"
    # At any steady pace, the two edges of a range differ by one sample at most.
    edge = f"{use.selector}[{edge_ms}ms]"
    late = f"count_over_time({edge})"
    early = f"count_over_time({edge} offset {use.rate_range_ms - edge_ms}ms)"
    return f"({text} and {fresh} unless ({late} > 1 unless {early} >= {late} - 1))"


def _label(name: str) -> str:
    return name if re.fullmatch(r"\w+", name) else _literal(name)


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
