"""Whether 03/04/2024 is in March or in April."""

import math

from streamdepth.input.clock.texts import UNREADABLE, Moment, Order, numeric_date_mark, parse
from streamdepth.input.names import quoted

_ORDERS: tuple[Order, ...] = ("day", "month", "year")
_DATES_TO_PROVE = 3  # One date may be a slip of the pen.
_REMEDY = "set input.day_first to true or false"


class DateOrder:
    """Learns the order from the dates, unless it is stated or they are `independent` records.

    The best order is the one in which the fewest dates are impossible, and then the one in which
    the calendar moves least. The first date is read in the `usual` order, or else is given its
    earlier reading: if that is wrong, the correction is a gap, which harms less than a step back.
    """

    def __init__(
        self, day_first: bool | None, independent: bool = False, usual: Order | None = None
    ) -> None:
        self._stated: Order | None = None if day_first is None else _ORDERS[not day_first]
        self._independent, self._usual = independent, usual
        self._order = self._stated
        self._fixed = self._stated is not None
        self._impossible = dict.fromkeys(_ORDERS, 0)
        self._travel = dict.fromkeys(_ORDERS, 0.0)
        self._latest: dict[Order, float] = {}
        self._text: str | None = None
        self._corrected = False

    @property
    def best(self) -> Order | None:
        return self._order or self._usual

    @property
    def is_guessed(self) -> bool:
        """Whether such dates were met, and read before all of them were known."""
        return self._order is not None and not self._fixed

    @property
    def is_open(self) -> bool:
        """Whether later dates could well change the guess."""
        margin = abs(self._impossible["day"] - self._impossible["month"])
        return self.is_guessed and margin < _DATES_TO_PROVE

    def fix(self) -> None:
        """Keep the best order so far, to read the same dates again."""
        self._fixed, self._corrected = self._order is not None, False

    def read(self, text: str) -> Moment:
        """The next text, in the best order that is known by now."""
        mark = numeric_date_mark(text)
        if mark is None:
            return parse(text, "month")
        if self._independent and not self._fixed:
            if mark == ".":  # No country writes the month first with dots.
                return parse(text, "day")
            self._text = text
            return UNREADABLE
        if not self._fixed and text != self._text:
            self._weigh(text, mark)
        self._text = text
        return UNREADABLE if self._order is None else parse(text, self._order)

    def _weigh(self, text: str, mark: str) -> None:
        clocks = {order: parse(text, order).clock for order in _ORDERS}
        possible = [order for order in _ORDERS if not math.isnan(clocks[order])]
        if not possible:
            return
        before, previous = self._order, dict(self._latest)
        for order in _ORDERS:
            if order in possible:
                self._travel[order] += abs(clocks[order] - previous.get(order, clocks[order]))
                self._latest[order] = clocks[order]
            else:
                self._impossible[order] += 1
        guess = self.best or min(possible, key=lambda o: (o == "year", mark != "." and clocks[o]))
        self._order = min(_ORDERS, key=lambda order: (*self._faults(order), order != guess))
        self._corrected |= before is not None and previous.get(before) != previous.get(self._order)

    def _faults(self, order: Order) -> tuple[int, float]:
        return self._impossible[order], self._travel[order]

    def describe(self) -> str:
        """Such as ", day first", or nothing if the dates leave no choice."""
        return f", {self._order} first" if self._order and self._text else ""

    def notes(self) -> list[str]:
        """What the user should check."""
        if self._text is None or self._stated:
            return []
        date = quoted(self._text.split()[0].rstrip(","))
        if self._independent:
            return [f"day and month cannot be told apart in dates like {date}; {_REMEDY}"]
        if self._corrected:
            return [
                "day and month could not be told apart at first, and the guess was wrong, so the "
                f"clock jumps where the dates showed it; {_REMEDY}"
            ]
        if self._order in ("day", "month") and self._impossible["day"] == self._impossible["month"]:
            return [
                f"day and month cannot be told apart for certain in dates like {date}, which were "
                f"read {self._order} first; to settle it, {_REMEDY}"
            ]
        return []
