"""The errors that killtrace raises on purpose. Each message is complete and safe to show."""


class KilltraceError(Exception):
    """Base of every expected failure."""


class InputError(KilltraceError):
    """A path, option, policy or rule that cannot be used."""


class NothingRecognised(KilltraceError):
    """The input was readable, but held nothing of Hermes's to judge."""


def cause_of(error: Exception) -> str:
    """An OS or library error in a few words, without the path that the caller names anyway."""
    text = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    return text if text[:2].isupper() else text[:1].lower() + text[1:]
