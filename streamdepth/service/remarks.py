"""Warnings that may come at every step: logged now and then, and on the page while they last."""

import logging
import time

logger = logging.getLogger(__name__)

_SHOWN_SECONDS = 900
_MOST_SHOWN = 20


class Remarks:
    """A remark goes by its `name`, or by its words. `notes` are the page's."""

    def __init__(self, notes: dict[str, str]) -> None:
        self._notes = notes
        self._said_at: dict[str, float] = {}

    def say(self, sentence: str, name: str | None = None) -> None:
        name = name or sentence
        if name not in self._said_at and len(self._said_at) >= _MOST_SHOWN:
            self.take_back(next(iter(self._said_at)))
        if self._notes.get(name) != sentence:
            logger.warning("%s", sentence)
            self._notes[name], self._said_at[name] = sentence, time.monotonic()

    def take_back(self, name: str) -> bool:
        """Whether there was such a remark."""
        self._notes.pop(name, None)
        return self._said_at.pop(name, None) is not None

    def expire(self) -> None:
        """Drop old remarks. One that still holds will be said again."""
        for name, said_at in list(self._said_at.items()):
            if time.monotonic() - said_at > _SHOWN_SECONDS:
                self.take_back(name)
