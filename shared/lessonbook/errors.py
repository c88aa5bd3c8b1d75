"""Every error that Lessonbook raises. Each message names the cause and is fit to show to a user."""


class LessonbookError(Exception):
    """The base of all our errors."""


class InvalidInputError(LessonbookError, ValueError):
    """An argument is blank, of the wrong kind or out of range. Nothing was stored."""


class LimitError(InvalidInputError):
    """A stated limit was passed. Nothing was stored."""


class ConflictError(InvalidInputError):
    """The record has changed since the caller read it. Nothing was stored."""


class CredentialError(InvalidInputError):
    """A lesson seems to hold a key or a password, and its author has not confirmed that. Nothing was stored."""


class NotFoundError(LessonbookError, LookupError):
    """No record has that id, or the caller may not see it."""


class NotAllowedError(LessonbookError):
    """The caller can see the record but may not do this to it."""


class StoreError(LessonbookError):
    """The store is closed, unreachable, full or damaged."""


class StoreBusyError(StoreError):
    """The wait for the write lock ran out, and nothing was written."""


class StoreTooNewError(StoreError):
    """A later version of Lessonbook has migrated the store."""


class EmbedderError(LessonbookError):
    """The embedder is missing, failed or took too long."""


class ModelError(LessonbookError):
    """A language model could not be asked, or its provider answered with an error.

    `status` is the HTTP one, if any, and `retry_after` the seconds for which the provider asks to be left alone.
    """

    def __init__(self, message: str, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status, self.retry_after = status, retry_after


class CutOffError(ModelError):
    """The model stopped before it had answered, as when it spends its tokens on thinking."""


def describe_error(error: BaseException) -> str:
    """One line about any exception, for toasts and logs."""
    if isinstance(error, LessonbookError):
        return str(error)
    first_line = str(error).strip().partition("\n")[0][:300]
    return f"{type(error).__name__}: {first_line}" if first_line else type(error).__name__
