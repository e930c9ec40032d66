"""Options by group of keys."""

from collections.abc import Hashable, Mapping
from typing import Any

from streamdepth.errors import ConfigError
from streamdepth.incidents.annotations import key_matches
from streamdepth.monitor.protocol import Monitor

Groups = Mapping[str, Monitor]  # by a key, or a pattern with `*`


def checked_groups(groups: Groups | None, default: Monitor) -> dict[str, Monitor]:
    if not isinstance(groups, Mapping | None):
        raise ConfigError(
            f"KeyedMonitor: groups: found {type(groups).__name__}, expected a dict of pattern -> "
            "monitor"
        )
    for pattern, monitor in (groups or {}).items():
        if not isinstance(pattern, str) or type(monitor) is not type(default):
            raise ConfigError(
                f"KeyedMonitor: groups: found {pattern!r}: {type(monitor).__name__}, expected "
                f"text such as 'fan-*' and a {type(default).__name__}, like the other keys have"
            )
    return dict(groups or {})


def template_for(key: Hashable, groups: Groups, default: Monitor) -> Monitor:
    """The first match wins."""
    matches = (monitor for pattern, monitor in groups.items() if key_matches(pattern, key))
    return default if key is None else next(matches, default)


def conform(monitor: Any, template: Monitor) -> bool:
    """Give a monitor the template's options, if what it has learned holds under them."""
    held, wanted = monitor.settings, template.settings
    if held == wanted:
        return True
    if held.keys() != wanted.keys() or not hasattr(monitor, "adjust"):
        return False
    before, now = vars(held[monitor.table]), vars(wanted[monitor.table])
    try:
        monitor.adjust(**{name: value for name, value in now.items() if value != before[name]})
    except ConfigError:
        return False
    return True
