"""The exceptions and warnings of this package."""


class InputError(ValueError):
    """An argument or the data cannot be used. The message names the cause and a remedy."""


class LimitError(InputError):
    """The request is past a stated limit, and was refused before allocating."""


class FormatError(InputError):
    """Stored bytes are truncated, altered, foreign or from a later release."""


class DataWarning(UserWarning):
    """The result is valid, but the data support less than was asked for."""
