"""Incidents against labelled events. Every incident that opens counts, whatever its kind."""

import numpy as np

SLACK = 10  # rows around a labelled event in which an opening still counts


def opened(events):
    return [event for event in events if event.event == "opened"]


def covered(events, rows):
    """Whether each row lies between an incident's opening and its closing."""
    inside = np.zeros(rows, bool)
    ends = {event.episode: event.row for event in events if event.event == "closed"}
    for event in opened(events):
        inside[event.row : ends.get(event.episode, rows)] = True
    return inside


def labelled(y):
    """The first row of each labelled event, and the first after it."""
    edges = np.diff(np.r_[0, y, 0])
    return list(zip(np.flatnonzero(edges == 1), np.flatnonzero(edges == -1), strict=True))


def nab_points(y, openings):
    """NAB's standard profile: early in a window is best, and a false opening costs up to 0.11."""

    def curve(x):
        return -1.0 if x > 3 else 2 / (1 + np.exp(5 * x)) - 1

    points, windows = 0.0, labelled(y)
    for a, b in windows:
        inside = openings[(openings >= a) & (openings < b)]
        points += 1 + curve(-(b - inside[0]) / (b - a)) / curve(-1) if len(inside) else 0
    for row in openings[y[openings] == 0]:
        past = [(row - b + 1) / max(b - a - 1, 1) for a, b in windows if b <= row]
        points += 0.11 * curve(past[-1] if past else 4)
    return points


def tally(series, events):
    """Events caught, events, false openings, normal rows, those inside an incident, NAB points."""
    y, start = series["y"], int(series["start"])
    openings = np.unique(np.array([e.row for e in opened(events) if e.row >= start], int))
    normal = np.arange(len(y)) >= start
    for a, b in labelled(y):
        normal[max(0, a - SLACK) : b + SLACK] = False
    wanted = [(a, b) for a, b in labelled(y) if b > start]
    caught = sum(((openings >= a - SLACK) & (openings < b + SLACK)).any() for a, b in wanted)
    inside = (covered(events, len(y)) & normal).sum()
    counts = caught, len(wanted), normal[openings].sum(), normal.sum(), inside
    return np.array([*counts, nab_points(y, openings)], float)


def figures(counts):
    caught, wanted, false, rows, inside, points = counts
    return {
        "caught": int(caught),
        "events": int(wanted),
        "f1": 2 * caught / max(caught + false + wanted, 1),
        "false_per_10k": 1e4 * false / rows,
        "covered": inside / rows,
        "nab": 50 * points / max(wanted, 1),
    }
