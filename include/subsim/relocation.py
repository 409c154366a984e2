"""What a recorded path means after the home that recorded it was copied or moved."""

import os
from pathlib import Path


def relocated(path: Path, former_home: Path, home: Path) -> Path:
    """A path in the home moves with it. One outside does if its file came along."""
    if former_home == home:
        return path
    moved = Path(os.path.normpath(home / os.path.relpath(path, former_home)))
    return moved if moved.is_relative_to(home) or moved.exists() else path
