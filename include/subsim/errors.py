"""The errors that users are meant to read, and which of them are worth another try."""

import errno
import re
from pathlib import Path

# Errors from a busy machine or a network file system, which may not happen again.
TRANSIENT = {
    *(errno.EIO, errno.ESTALE, errno.EAGAIN, errno.EINTR, errno.EBUSY, errno.ENOLCK),
    *(errno.ENOMEM, errno.EMFILE, errno.ENFILE, errno.ETIMEDOUT, errno.ENOTCONN),
    *(errno.ECONNRESET, errno.ECONNREFUSED, errno.ECONNABORTED),
    *(errno.EHOSTDOWN, errno.EHOSTUNREACH, errno.ENETDOWN, errno.ENETUNREACH),
}


class SubsimError(Exception):
    """A fault in the input, the settings or the machine. The message gives the cause and the fix.

    Running again unchanged would fail again, so Airflow does not retry it.
    """


class NothingToPublish(SubsimError):
    """The home holds no comments, or none in the period asked for."""


class TransientError(Exception):
    """A fault that may pass by itself. Nothing records it, and Airflow retries the task."""


def error_named(kind: str, message: str) -> Exception:
    """One of the errors above, from its name and message as another process reported them."""
    kinds = {each.__name__: each for each in (NothingToPublish, TransientError)}
    return kinds.get(kind, SubsimError)(message)


def system_error(error: BaseException) -> int | None:
    """The operating system's error number, which libraries in C++ and Rust give only as text."""
    quoted = re.search(r"(?i)(?:errno|os error) (\d+)", str(error))
    return getattr(error, "errno", None) or (int(quoted[1]) if quoted else None)


def raise_if_transient(error: BaseException, path: Path | str) -> None:
    """Call this before blaming a file's content for an error in reading or writing it."""
    if system_error(error) in TRANSIENT:
        cause = getattr(error, "strerror", None) or error
        raise TransientError(
            f"Could not reach {path}: {cause}. This may pass, and nothing is lost: run again."
        ) from error
