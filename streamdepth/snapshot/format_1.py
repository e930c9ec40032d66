"""Between format 1 and format 2.

Format 1 is still written for Kafka workers that may have to hand over to the release that reads
nothing else. That release ignores the key "added", which holds what the format has no place for. It
is encoded on its own, since that release would stumble over its record arrays.
"""

from typing import Any

import numpy as np

from streamdepth.snapshot.container import Description, decode, encode

# The first rows of a scorer's "frame" and of a context's "memory". A matrix follows in each.
_FRAME = (
    "centre",
    "scale",
    "inverse",
    "noise",
    "learned_scale",
    "may_rise",
    "may_fall",
    "least_noise",
)
_MEMORY = ("detrended", "seen", "trend", "smoothed", "reading", "echo", "lowest", "highest")
_SCALING = ("columns", "precision", "tight", "loose")


def upgrade(old: Description) -> Description:
    if old["kind"] == "keyed":
        return {
            "kind": "keyed",
            "options": {"max_keys": old["max_keys"]},
            "monitor": upgrade(old["monitor"]),
            "monitors": [(key, upgrade(monitor)) for key, monitor in old["monitors"]],
        }
    state = old["state"].get("detector", old["state"])
    sections = {
        "reader": {"array_width": state["array_width"]},
        "features": {"names": state["features"]},
        "context": state["context"],
        "reference": state["reference"],
        "alerting": old["state"].get("alerting"),
    }
    if context := state["context"]:
        context["averages"], context["earlier"] = _named(context.pop("memory"), _MEMORY)
    if scorer := state["reference"].get("scorer"):
        scorer["columns"], scorer["precision"] = _named(scorer.pop("frame"), _FRAME)
        scorer["tight"], scorer["loose"] = scorer.pop("whitenings")
    options = {table: old[table] for table in ("detector", "monitor") if table in old}
    sections |= decode(old["added"]) if "added" in old else {}
    return {"kind": old["kind"], "options": options, "sections": sections}


def downgrade(new: Description) -> Description | None:
    """A monitor in format 1, or None for any model that it cannot hold."""
    if new["kind"] != "monitor":
        return None
    sections = new["sections"]
    reference, context = sections["reference"], sections["context"]
    if scorer := reference.get("scorer"):
        if "blocks" in scorer:
            return None
        older = {name: value for name, value in scorer.items() if name not in _SCALING}
        older["frame"] = _stacked(scorer["columns"], _FRAME, scorer["precision"])
        older["whitenings"] = np.array([scorer["tight"], scorer["loose"]])
        reference = reference | {"scorer": older}
    if context:
        waits = new["options"]["detector"]["detrend"] == "auto"  # the only reason in format 1
        context = {
            "memory": _stacked(context["averages"], _MEMORY, context["earlier"]),
            "waiting": context["waiting"] * waits,
            "early": context["early"] if waits else context["early"][:0],
        }
    detector = {
        "features": sections["features"]["names"],
        "array_width": sections["reader"]["array_width"],
        "reference": reference,
        "context": context,
    }
    alerting = dict(sections["alerting"])
    for name in ("alarm", "calibration"):
        alerting[name] = {field: alerting[name][field] for field in alerting[name].dtype.names}
    return {
        "kind": "monitor",
        **new["options"],
        "state": {"detector": detector, "alerting": alerting},
        "added": encode({name: sections[name] for name in ("features", "context")}),
    }


def _named(packed: Any, fields: tuple[str, ...]) -> tuple[dict[str, Any], Any]:
    return dict(zip(fields, packed, strict=False)), packed[len(fields) :]


def _stacked(records: Any, fields: tuple[str, ...], matrix: Any) -> Any:
    return np.concatenate([np.array([records[field] for field in fields]), matrix])
