"""The source errors that a caller can recover from."""

from photogist.errors import UsageError


class UnsupportedDeltaFeatureError(UsageError):
    """The Delta table at `location` needs a table feature that deltalake lacks. Spark may be able to read it."""

    def __init__(self, message: str, location: str) -> None:
        super().__init__(message)
        self.location = location


class SourceTooLargeError(UsageError):
    """A source has more rows or images than its caller can hold in memory."""
