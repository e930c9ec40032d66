"""From format 1 to format 2.

The second release also wrote format 1, with what that has no place for under the key "added".
"""

from typing import Any

from streamdepth.snapshot.container import Description, decode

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


def _named(packed: Any, fields: tuple[str, ...]) -> tuple[dict[str, Any], Any]:
    return dict(zip(fields, packed, strict=False)), packed[len(fields) :]
