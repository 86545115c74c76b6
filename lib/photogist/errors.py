"""Expected errors, which the CLI prints without a traceback. Any other exception is a bug."""


class PhotogistError(Exception):
    """A run cannot continue. The message names the cause and the fix."""

    exit_code = 1


class UsageError(PhotogistError):
    """An argument, a setting or the source is invalid."""

    exit_code = 2
