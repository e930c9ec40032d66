"""What is done about an input that mixes the rows of several sensors or machines."""

from collections.abc import Iterable, Iterator

from streamdepth.errors import InputError
from streamdepth.input.context import ReadContext, RecordBatch
from streamdepth.input.long.pooling import PoolingWatch
from streamdepth.input.long.shape import tag_rank
from streamdepth.input.long.turns import TurnWatch
from streamdepth.input.names import quoted


class MixedError(InputError):
    """Unless it `is_sure`, it holds only if the whole input goes over its time more than once."""

    is_sure = False


class Mixing:
    """A file that is plainly long is pivoted, and such a pipe is refused."""

    def __init__(self, context: ReadContext) -> None:
        self._context, self._pooling, self._turns = context, PoolingWatch(context), TurnWatch()

    @property
    def columns(self) -> list[str]:
        """Those that seem to tell whose a row is."""
        return [name for name in (self._pooling.column, self._turns.column) if name is not None]

    @property
    def may_prove_long(self) -> bool:
        return self._has_one_reading and self._pooling.is_open

    def add(self, rows: RecordBatch) -> None:
        """Look ahead."""
        self._pooling.add(rows)

    def pivot_options(self) -> dict[str, object]:
        """Those that looking ahead has shown to be needed."""
        if not self._has_one_reading or self._pooling.column is None:
            return {}
        value = self._context.options.value or self._context.shape.value
        return {"pivot": self._pooling.column, "value": value}

    def watched(self, batches: Iterable[RecordBatch]) -> Iterator[RecordBatch]:
        """The same rows, up to one that shows them to be long although there is no pivot."""
        for rows in batches:
            self._turns.add(rows)
            if (at := self._pooling.add(rows)) is not None and self._has_one_reading:
                yield from [rows.head(at)] if at else []
                raise InputError(f"{self._mixed()}; {self._remedy()}")
            yield rows

    @property
    def refusal(self) -> MixedError | None:
        """For a whole input whose rows were seen to be mixed."""
        context = self._context
        is_sure = self._turns.is_sure and not (context.options.pivot or context.learned)
        if self._pooling.column is None and not is_sure:
            return None
        way_out = "; if it names no machine, leave it out with --ignore"
        error = MixedError(f"{self._mixed()}; {self._remedy()}{way_out}")
        error.is_sure = is_sure
        return error

    @property
    def clash_remedy(self) -> str:
        """For a sensor that has two values at one time."""
        if self._pooling.column is not None:
            return self._remedy()
        return "if another column tells them apart, name it with --key or a further --pivot"

    def notes(self) -> list[str]:
        pooled, turns = self._pooling.column, self._turns.column
        if pooled is not None and self._context.options.pivot:
            return [f"a sensor has readings of more than one {quoted(pooled)}; {self._remedy()}"]
        if pooled is not None:
            return [f"{self._mixed()} in one series; {self._remedy()}"] * (
                not self._has_one_reading
            )
        if turns is not None:
            turns = f"the values of {quoted(turns)} take turns"
            return [f"{turns}; if they are sensors or machines, {self._remedy()}"]
        return []

    @property
    def _has_one_reading(self) -> bool:
        """Whether rows hold one each, which the user has not asked for as it stands."""
        context = self._context
        asked_for = {*(context.options.features or ()), *context.learned}
        timed = bool(context.clock.summary())
        return timed and context.shape.value not in (None, *asked_for) and not context.options.pivot

    def _mixed(self) -> str:
        return f"the rows of more than one {quoted(self.columns[0])} are mixed"

    def _remedy(self) -> str:
        columns = [*self.columns[:1], *self._context.options.pivots]
        key, *tags = sorted(
            columns, key=lambda name: (tag_rank(name) is not None, -(tag_rank(name) or 0))
        )
        pivots = "".join(f" --pivot {quoted(name)}" for name in tags)
        return (
            f"use --pivot {quoted(key)}{pivots} to judge them side by side, "
            f"or --key {quoted(key)}{pivots} for a model each"
        )
