"""Putting counts, lists and other people's text into a message."""

import logging

log = logging.getLogger("subsim")

SHOWN = 5  # items of a list


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(items: list[str], shown: int = SHOWN) -> str:
    """A list cut to a length that fits in a message."""
    rest = f" and {len(items) - shown:,} more" if len(items) > shown else ""
    return ", ".join(items[:shown]) + rest


def printable(text: str) -> str:
    """Text from dumps and users must not drive a terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)
