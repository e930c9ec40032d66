"""The model that a run starts with: a new one, or the one in a snapshot."""

from pathlib import Path

from streamdepth.config.input import InputOptions
from streamdepth.config.loading import Config
from streamdepth.errors import ConfigError, SnapshotError
from streamdepth.input.columns import listed, loosely
from streamdepth.online.keyed import KeyedMonitor
from streamdepth.online.monitor import DepthMonitor
from streamdepth.options import DEFAULT_RATE
from streamdepth.run.engine import build_monitor, options_of
from streamdepth.snapshot import load

_START_OVER = "or give --state another name to start afresh"


def starting_model(state: Path | None, config: Config) -> DepthMonitor | KeyedMonitor:
    """A snapshot brings its own options; those that the configuration states must agree."""
    fresh = build_monitor(config.detector, config.monitor)
    keyed = config.input.key is not None
    if state is None or not state.exists():
        return KeyedMonitor(fresh) if keyed else fresh
    model = load(state)
    if not isinstance(model, DepthMonitor | KeyedMonitor):
        raise SnapshotError(f"{state}: found a DepthDetector, expected a monitor; wrap it in one")
    if isinstance(model, KeyedMonitor) != keyed:
        made, remedy = ("without", "drop") if keyed else ("with", "add")
        raise ConfigError(f"{state} was made {made} --key; {remedy} it, {_START_OVER}")
    wanted = _settings(fresh)
    held = _settings(model.monitor if isinstance(model, KeyedMonitor) else model)
    stated = [f"detector.{name}" for name in config.detector.model_fields_set]
    stated += [f"monitor.{name}" for name in config.monitor.model_fields_set]
    differences = [
        f"{key}: found {wanted[key]!r}, expected {held[key]!r}"
        for key in sorted(stated)
        if wanted[key] != held[key]
    ]
    differences += _left_features(features_of(model), config.input)
    if differences:
        raise ConfigError(
            f"the configuration disagrees with the snapshot {state} ({'; '.join(differences)}); "
            f"change it back, {_START_OVER}"
        )
    return model


def features_of(model: DepthMonitor | KeyedMonitor) -> frozenset[str]:
    """The features that the model has learned, under any key."""
    monitors = [model[key] for key in model] if isinstance(model, KeyedMonitor) else [model]
    names = {name for monitor in monitors for name in monitor.features}
    return frozenset(map(str, names))


def _settings(monitor: DepthMonitor) -> dict[str, object]:
    detector, rule = options_of(monitor)
    settings = {f"detector.{name}": value for name, value in detector}
    settings |= {f"monitor.{name}": value for name, value in rule}
    if rule.depth_threshold is None:
        settings["monitor.false_alarm_rate"] = rule.false_alarm_rate or DEFAULT_RATE
    return settings


def _left_features(features: frozenset[str], options: InputOptions) -> list[str]:
    left = {role: features & {name} for role, name in options.roles.items()}
    left["ignore"] = features & set(options.ignore)
    if options.features is not None:
        asked = set(map(loosely, options.features))
        left["features"] = frozenset(name for name in features if loosely(name) not in asked)
    return [
        f"input.{option} leaves out the learned {listed(sorted(names))}"
        for option, names in left.items()
        if names
    ]
