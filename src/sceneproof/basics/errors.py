"""The errors that are a user's to mend."""


class InputError(Exception):
    """The call, the contract or a file that it names is wrong. The text gives cause and fix."""


class LimitError(InputError):
    """The input is past one of the stated limits."""


class WriteError(InputError):
    """The disk refused. It is no fault of the scene's, the batch's or the producer's."""


def unusable(error: OSError) -> str:
    """For a fault of the disk that nothing nearer to it has put into words."""
    return f"{error.filename or 'a file'} cannot be used: {error.strerror or error}."
