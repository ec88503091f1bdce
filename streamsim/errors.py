"""The error that marks a user's mistake."""


class InputError(ValueError):
    """Bad data or a bad setting. The message is one line that names the cause and the cure."""
