"""Which subreddits are alike, by what is said in them and by who comments in them."""

import warnings
from os import PathLike
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from subsim.reader.api import Release
    from subsim.studies.api import Home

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


def open_home(path: str | PathLike[str], **settings: Any) -> "Home":  # noqa: UP037
    """Open a home for `panel`, `density` and `change`, with settings such as `min_comments=1`.

    This needs the whole install, and a home that `subsim build` or the DAGs have filled.
    """
    from subsim.settings import load_settings
    from subsim.studies.api import Home

    return Home(load_settings(home=path, **settings))
