"""What becomes of each field of a series model of snapshot format 2, by its record."""

from collections.abc import Iterator

import numpy as np

# Copied as they are.
KEPT = {
    "shared": ("rows", "learned", "warm_up", "warm"),
    "clock": (
        *("timed", "restarted", "accepted", "accepted_local", "pending", "untimed", "elapsed"),
        *("step", "pace", "moves", "steps", "gaps", "repeats", "steps_back", "strays"),
        *("unreadable", "local", "utc_offset"),
    ),
    "sensor": (
        *("reading", "read_at", "readings", "lowest", "highest", "repeats", "longest_repeat"),
        *("blanks", "longest_blank", "fault", "fault_at", "first", "values", "origin"),
    ),
    "cycles": ("period", "next_period", "follows_calendar", "slots", "used"),
}
# Turned into the new model's terms.
_CONVERTED = {
    "phase": "offset binned bin_rows",
    "incidents": "episodes",
    "neighbours": "count",
    "feature": "incident remembered history",
    "sensor": "repeat_share odd_since jitter spread",
    "levels": "level raw_level lag before steady swing",
    "directions": "centre variance",
    "sides": "edge inverse_edge inverse_scale",
    "cycles": "rows visited total error_without error_with profile visits",
}
# The options and the incidents' events, which are stored beside the model, say the same.
_STORED_ELSEWHERE = {
    "rule": "budget_rows budget_seconds settle_rows settle_seconds learning seed",
    "sensor": "counter angle harmless_rise harmless_fall",
    "incidents": "count",
    "open": "episode closed start_row start_time opened_at rows quiet_rows peak",
}
# Of the last row alone, or of work that was under way and is soon redone.
_PASSING = {
    "shared": "attention worst",
    "clock": "last_jump last_reset trusted resumed reset_by",
    "phase": "doubt doubt_until evidence",
    "incidents": "rising_rows rising_since",
    "neighbours": "withheld found nearest usable_from distances",
    "feature": "unjudged_rows learnable change outlyingness",
    "sensor": "learned value base gain",
    "levels": "rows variance_before onset reached drift_rows drift latest similar",
    "directions": "signal outlyingness rows_needed",
    "sides": "block_peak excursion_peak",
    "cycles": "slot visit_sum visit_rows level_without level_with surprises",
}
# On the scale of the old score, or steps towards the edges and the spread, which are kept.
_OUTDATED = {
    "shared": "age joint",
    "rule": "weights joint_weights",
    "budget": (
        "threshold peak rows_since_peak counted caution rows new_normals peaks scores at_least"
    ),
    "sensor": "mean variance resolution extent",
    "directions": "rows",
    "sides": "healthy_edge count peaks peak_ages",
}


def check(shared: np.dtype, feature: np.dtype) -> None:
    """Refuse records with other fields, so that nothing is lost or made up in silence."""
    listed = {(record, name) for record, names in KEPT.items() for name in names}
    for table in (_CONVERTED, _STORED_ELSEWHERE, _PASSING, _OUTDATED):
        listed |= {(record, name) for record, names in table.items() for name in names.split()}
    found = {*_fields("shared", shared, listed), *_fields("feature", feature, listed)}
    if found != listed:
        raise ValueError(f"the fields {sorted(found ^ listed)} are not as format 2 has them")


def _fields(
    record: str, dtype: np.dtype, listed: set[tuple[str, str]]
) -> Iterator[tuple[str, str]]:
    for name in dtype.names or ():
        if dtype[name].base.names and (record, name) not in listed:
            yield from _fields(name, dtype[name].base, listed)
        else:
            yield record, name
