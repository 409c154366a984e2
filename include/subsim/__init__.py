"""Which subreddits are alike, by what is said in them and by who comments in them."""

import warnings
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from subsim.reader.api import Release

__version__ = "0.2.0"


# The quotes let `inspect.signature` work, although Release is not imported here.
def open_release(path: str | PathLike[str], release: str = "latest") -> "Release":  # noqa: UP037
    """Open a release's folder, or the release of that link or id in an output directory or home.

    A link is followed once, here, so what is published later never mixes into the result.
    """
    # Every command and Spark task imports this package, and most need no reader.
    from subsim.reader.api import Release
    from subsim.reader.snapshot import locate

    opened = Release(locate(path, release))
    if withdrawal := opened.withdrawn:
        warnings.warn(f"Release {opened.id} was withdrawn. {withdrawal.reason}", stacklevel=2)
    return opened
