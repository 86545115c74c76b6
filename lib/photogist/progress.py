"""Progress reporting: a bar on a terminal, periodic INFO log records otherwise."""

import logging
import sys
import threading
from typing import Any

from tqdm import tqdm

logger = logging.getLogger(__name__)


class _ProgressBar(tqdm):  # type: ignore[type-arg]
    """A bar with its own lock. tqdm's default lock starts a process, the resource tracker of multiprocessing."""


_ProgressBar.set_lock(threading.RLock())


class _LoggingProgressBar(_ProgressBar):
    def display(self, msg: str | None = None, pos: int | None = None) -> None:
        """Log the current count. tqdm passes `msg` only to erase its bar, which a log does not need."""
        if msg is None:
            logger.info("%s: %s of %s%s", self.desc, f"{self.n:,}", f"{self.total:,}", self.unit)


def create_progress_bar(description: str, total: int, unit: str) -> tqdm[Any]:
    """Return a bar that starts after 0.5 s if stderr is a terminal, or else one that logs every 10 s."""
    if sys.stderr.isatty():
        return _ProgressBar(desc=description, total=total, unit=unit, delay=0.5, leave=False)
    return _LoggingProgressBar(desc=description, total=total, unit=unit, delay=5, mininterval=10, leave=False)
