"""How an annotation's fields are read."""

import json
import math
from datetime import UTC, date, datetime

import numpy as np
import pandas as pd
import pytest

from streamdepth.errors import InputError
from streamdepth.incidents.annotations import Annotation, key_matches

MARCH_5, MARCH_6 = datetime(2024, 3, 5), datetime(2024, 3, 6)


@pytest.mark.parametrize(
    ("start", "end", "period"),
    [
        ("2024-03-05", "", (MARCH_5, MARCH_6)),
        ("2024/3/5", "2024-03-05", (MARCH_5, MARCH_6)),
        (date(2024, 3, 5), pd.NaT, (MARCH_5, MARCH_6)),
        (np.datetime64("2024-03-05"), np.nan, (MARCH_5, MARCH_6)),
        ("2024-03-05", "2024-03-08", (MARCH_5, datetime(2024, 3, 8))),
        (" 2024-03-05 9:00 ", None, (MARCH_5.replace(hour=9), None)),
        (pd.Timestamp("2024-03-05"), np.datetime64("2024-03-06T00:00", "ns"), (MARCH_5, MARCH_6)),
        ("2024-03-05T01:00+01:00", None, (MARCH_5.replace(tzinfo=UTC), None)),
        ("1709596800", np.int64(1709596860), (1709596800, 1709596860)),
    ],
)
def test_times(start, end, period):
    annotation = Annotation.of("Maintenance ", start, end)
    assert (annotation.start, annotation.end) == period
    assert Annotation.from_dict(json.loads(json.dumps(annotation.to_dict()))) == annotation


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"kind": "holiday"}, "kind: found 'holiday', expected one of maintenance, normal"),
        ({"start": ""}, "start: found nothing"),
        ({"start": "03/04/2024"}, "start: found '03/04/2024', expected a time such as"),
        ({"start": "2024-13-45"}, "start: found '2024-13-45'"),
        ({"start": 1709596800000}, "start: found 1709596800000"),
        ({"end": "2024-03-04"}, "end: found 2024-03-04 00:00:00, expected a time after"),
        ({"key": {}}, "key: found dict"),
    ],
)
def test_a_bad_field_is_named(fields, message):
    with pytest.raises(InputError, match=message):
        Annotation.from_dict({"kind": "fault", "start": "2024-03-05"} | fields)


def test_the_note_and_the_order_of_features_make_no_difference():
    first = Annotation.of("normal", 5, 9, "pump", "flow, bar", "cleaning")
    assert {first, Annotation.of("normal", 5, 9, "pump", ["bar", "flow"])} == {first}


def test_only_the_star_is_a_wildcard():
    assert key_matches("fan[1]?*", "fan[1]? east")
    assert not key_matches("fan[1]*", "fan1")
    assert not key_matches("fan", "fan-1")
    assert key_matches("7", 7)
    assert key_matches(("site", 1), ("site", 1))


def test_a_time_without_a_zone_is_on_the_rows_clock():
    midnight = MARCH_5.replace(tzinfo=UTC).timestamp()
    assert Annotation.of("retired", "2024-03-05").period(3600) == (midnight, math.inf)
    assert Annotation.of("retired", "2024-03-05T00:00Z").period(3600)[0] == midnight + 3600
