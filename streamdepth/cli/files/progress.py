"""The progress bar, which only a terminal gets."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from streamdepth.input.source import Source
from streamdepth.wording import counted


@contextmanager
def progress_bar(source: Source, to_standard_output: bool) -> Iterator[Callable[..., None]]:
    """Gives a function to call with the rows, incidents and alerts so far."""
    if not sys.stderr.isatty():
        yield lambda *counts: None
        return
    from rich import progress
    from rich.console import Console

    clock = progress.TimeRemainingColumn() if source.size else progress.TimeElapsedColumn()
    with progress.Progress(
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TextColumn("{task.description}"),
        clock,
        console=Console(stderr=True, soft_wrap=True),
        refresh_per_second=5,
        transient=True,
        redirect_stdout=False,
    ) as bar:
        task = bar.add_task(
            "starting; a first run compiles the kernels", total=1.0 if source.size else None
        )
        if to_standard_output and sys.stdout.isatty():
            # Verdicts that scroll by would tear the bar, and show progress anyway.
            yield lambda *counts: bar.live.stop()
            return

        def show(rows: int, incidents: int, alerts: int) -> None:
            found = counted(incidents, "incident") if incidents else counted(alerts, "alert")
            bar.update(task, completed=source.share_read, description=f"{rows:,} rows, {found}")

        yield show
