"""What the kernels know of a deviation's sensors, read out for its events."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from streamdepth.incidents.events import BlamedFeature, IncidentEvent, Reason
from streamdepth.jit.compiler import Array
from streamdepth.series.kernels.excursions import RECOVERED
from streamdepth.series.model import SeriesModel
from streamdepth.series.summaries import Symptom
from streamdepth.series.tuning import CRITICAL, QUIET_ROWS

_LEAST_SHARE, _MOST_BLAMED = 0.05, 10


class Account(NamedTuple):
    blamed: tuple[BlamedFeature, ...]
    symptoms: list[Symptom]
    critical: bool
    row: int  # where it began; or for a closing, the first that was normal again
    time: float


def opening(model: SeriesModel, episode: int) -> Account:
    members = np.flatnonzero(model.features["member"]["episode"] == episode)
    leader = members[model.features["member"]["peak"][members].argmax()]
    excursion = model.features["excursion"][leader]
    return _account(model, members, int(excursion["unrest_row"]), float(excursion["unrest_time"]))


def closing(model: SeriesModel, episode: int) -> Account | None:
    """The sensors' worst readings. This frees them for other incidents."""
    everyone = model.features["member"]
    members = np.flatnonzero(everyone["episode"] == episode)
    if not len(members):
        return None
    last = everyone[members[everyone["last_row"][members].argmax()]]
    after = last["last_time"] + model.shared["clock"]["step"][0]
    account = _account(model, members, int(last["last_row"]) + 1, float(after))
    everyone[members] = 0
    return account


def outcome(model: SeriesModel, episode: int) -> Reason:
    everyone = model.features["member"]
    members = everyone[everyone["episode"] == episode]
    blamed = members[members["peak"] ** 2 >= _LEAST_SHARE * (members["peak"] ** 2).sum()]
    back = len(blamed) and (blamed["outcome"] == RECOVERED).all()
    return "recovered" if back else "new_normal"


def _account(model: SeriesModel, members: Array, row: int, time: float) -> Account:
    peaks = model.features["member"]["peak"][members] + 1e-9
    shares, blamed, symptoms = peaks**2 / (peaks**2).sum(), [], []
    for rank, at in enumerate(np.argsort(-shares, kind="stable")[:_MOST_BLAMED].tolist()):
        if rank and shares[at] < _LEAST_SHARE:
            break
        name, feature = model.names[members[at]], model.features[members[at]]
        member, sensor = feature["member"], feature["sensor"]
        reading, expected = float(member["worst_reading"]), float(member["worst_expected"])
        blamed.append(BlamedFeature(name, reading, expected, float(shares[at])))
        if sensor["counter"]:
            rate = member["worst_value"] + sensor["origin"]
            reading, expected = rate, rate - (reading - expected) / member["worst_gain"]
        flags = sensor["counter"], member["gradual"], member["restless"]
        symptoms.append(Symptom(name, reading, expected, *map(bool, flags)))
    return Account(tuple(blamed), symptoms, bool(peaks.max() >= CRITICAL), row, time)


def resume(model: SeriesModel, events: Sequence[IncidentEvent]) -> None:
    """Put the sensors of these incidents, and no others, into excursions that page."""
    features, shared = model.features, model.shared[0]
    wanted = {f.name: (event, f) for event in events for f in event.features}
    for name, feature in zip(model.names, features, strict=True):
        member, excursion = feature["member"], feature["excursion"]
        if name not in wanted:
            if member["episode"] not in [event.episode for event in events]:
                excursion["active"] &= not member["paging"]
                member["episode"] = member["paging"] = 0
            continue
        event, blamed = wanted[name]
        if member["episode"] != event.episode:
            member["episode"], member["peak"] = event.episode, blamed.share**0.5
            member["worst_reading"], member["worst_expected"] = blamed.reading, blamed.expected
            member["worst_miss"] = abs((blamed.reading or 0) - (blamed.expected or 0))
            member["worst_gain"], member["worst_value"] = 1.0, 0.0
            member["last_row"], member["last_time"] = shared["rows"] - 1, shared["clock"]["local"]
            member["paging"], member["outcome"] = True, RECOVERED
            member["opened_row"] = min(event.row, shared["rows"] - 1)
            age = (shared["rows"] - member["opened_row"]) * shared["clock"]["pace"]
            member["opened_at"] = shared["clock"]["elapsed"] - age
            if not excursion["active"]:
                excursion["active"], excursion["since"] = True, member["opened_at"]
                excursion["rows"] = shared["rows"] - member["opened_row"]
                excursion["quiet_rows"], excursion["rows_to_recover"] = 0, QUIET_ROWS
                excursion["widest_shift"] = member["worst_miss"]
