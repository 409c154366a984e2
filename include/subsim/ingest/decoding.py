"""A dump's lines, streamed. Damage of any kind is an error, never an early end."""

import codecs
import gzip
import lzma
import os
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any, BinaryIO

import indexed_bzip2

from subsim.errors import raise_if_transient
from subsim.zstandard import zstd

CHUNK = 4 << 20
MAX_LINE = 16 << 20
BZIP2_THREADS = 3


class BadDump(Exception):
    """The message completes a sentence that begins with the file's name."""

    sha256: str | None = None  # of the content that is at fault, if it could be read


LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    ".zst": partial(zstd.ZstdDecompressor, options=LONG_WINDOW),
    ".xz": lzma.LZMADecompressor,
}
PACKED = (*DECOMPRESSORS, ".bz2", ".gz")


def _streams(file: BinaryIO, start: Callable[[], Any]) -> Iterator[bytes]:
    # The libraries' own file readers take a damaged later stream for trailing junk, and stop.
    data = file.read(CHUNK)
    while data:
        stream = start()
        yield stream.decompress(data, CHUNK)
        while not stream.eof:
            data = file.read(CHUNK) if stream.needs_input else b""
            if stream.needs_input and not data:
                raise EOFError
            yield stream.decompress(data, CHUNK)
        data = stream.unused_data or file.read(CHUNK)


def _bzip2(file: BinaryIO) -> Iterator[bytes]:
    # The standard library's decoder is ten times slower than the parser.
    try:
        with indexed_bzip2.open(file, parallelization=BZIP2_THREADS) as stream:
            yield from iter(partial(stream.read, CHUNK), b"")
            decoded = stream.tell_compressed() // 8
    except (RuntimeError, ValueError) as error:
        raise (EOFError if "End of file" in str(error) else OSError)(error) from None
    if decoded < file.seek(0, os.SEEK_END):
        raise OSError(f"no bzip2 stream at byte {decoded:,}")


def unpack(file: BinaryIO, suffix: str) -> Iterator[bytes]:
    try:
        if suffix in DECOMPRESSORS:
            yield from _streams(file, DECOMPRESSORS[suffix])
        elif suffix == ".bz2":
            yield from _bzip2(file)
        else:
            stream = gzip.GzipFile(fileobj=file) if suffix == ".gz" else file
            yield from iter(partial(stream.read, CHUNK), b"")
    except EOFError:
        raise BadDump("is cut short. Download or copy it again.") from None
    except (OSError, zstd.ZstdError, lzma.LZMAError, zlib.error) as error:
        raise_if_transient(error, file.name)
        raise BadDump(f"is damaged ({error}). Download or copy it again.") from None


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in blocks that end with a newline, as all but the file's last line do."""
    rest, started = b"", False
    for chunk in chunks:
        if not started and (rest + chunk).removeprefix(codecs.BOM_UTF8).lstrip().startswith(b"["):
            raise BadDump("is a JSON array. Convert it to JSON Lines: jq -c '.[]' does that.")
        cut = chunk.rfind(b"\n") + 1
        if len(rest) + (chunk.find(b"\n") if cut else len(chunk)) > MAX_LINE:
            raise BadDump(
                f"has a line over {MAX_LINE >> 20} MiB, which no comment needs. Check that it is "
                "whole, and is JSON Lines."
            )
        if cut:
            yield b"".join([rest, memoryview(chunk)[:cut]])
            rest, started = b"", True
        rest += chunk[cut:]
    if rest:
        yield rest
