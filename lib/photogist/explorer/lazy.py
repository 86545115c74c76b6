"""A value that is loaded once, by the first thread that needs it."""

import threading
from collections.abc import Callable


class Lazy[Value]:
    """Unlike with `functools.cached_property`, concurrent callers wait for one load. A failed load is not cached."""

    def __init__(self, load_value: Callable[..., Value], *arguments: object) -> None:
        self._load_value, self._arguments = load_value, arguments
        self._lock = threading.Lock()
        self.loaded_value: Value | None = None

    def get_value(self) -> Value:
        with self._lock:
            if self.loaded_value is None:
                self.loaded_value = self._load_value(*self._arguments)
            return self.loaded_value
