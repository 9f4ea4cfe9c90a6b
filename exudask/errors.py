"""Errors whose message is one sentence that a user can act on."""


class ExudaskError(Exception):
    """A job cannot go on. The command line exits with 1."""


class UsageError(ExudaskError, ValueError):
    """The request itself is wrong. The command line exits with 2."""


class BadPhoto(ExudaskError):
    """One file is no readable photograph. The message is its row's reason, and names no path."""


class StorageError(ExudaskError):
    """An object store as a whole cannot be used, so no one file is to blame."""


class Damaged(ExudaskError):
    """Committed data is missing or corrupt."""
