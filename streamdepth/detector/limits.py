"""How large a detector may grow."""

from streamdepth.detector.scorers.notions import NOTIONS
from streamdepth.errors import LimitError
from streamdepth.options import MAX_COLUMNS, DetectorOptions

MAX_WINDOW_BYTES = 2 * 1024**3


def check_room(options: DetectorOptions, features: int) -> None:
    width = features * (options.lags + 1)
    limit = min(MAX_COLUMNS, NOTIONS[options.notion].most_columns)
    if width > limit:
        lags = f" with {options.lags} lags each" if options.lags else ""
        advice = "leave some out" if limit == MAX_COLUMNS else "use notion='projection'"
        raise LimitError(
            f"found {features} features{lags}, but notion={options.notion!r} takes at most "
            f"{limit} columns; {advice}"
        )
    key = "window_size" if options.window_size >= options.warm_up else "warm_up"
    size = 8 * width * getattr(options, key)
    if size > MAX_WINDOW_BYTES:
        raise LimitError(
            f"{key}: found {getattr(options, key)}, which takes {size / 2**30:.1f} GiB at "
            f"{width} columns; the limit is {MAX_WINDOW_BYTES / 2**30:g} GiB"
        )
    if 4 * width * options.n_directions > MAX_WINDOW_BYTES // 4:
        raise LimitError(
            f"n_directions: found {options.n_directions}, expected at most "
            f"{MAX_WINDOW_BYTES // 16 // width} at {width} columns"
        )
