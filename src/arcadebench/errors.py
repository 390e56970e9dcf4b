"""Expected errors. Each message names the cause and the way out, and is shown without a traceback."""


class ArcadeError(Exception):
    """The base of every error that arcadebench raises on purpose."""

    exit_status = 1


class BadInput(ArcadeError):
    """Bad usage, or a file that cannot be read."""

    exit_status = 2


class Refused(ArcadeError):
    """A check failed: something readable does not hold up."""
