"""A dump's bytes, unpacked and streamed. Damage of any kind is an error, never an early end."""

import gzip
import lzma
import os
import re
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from compression import zstd
from functools import partial
from typing import Any, BinaryIO

import indexed_bzip2

from subsim.errors import raise_if_transient

CHUNK = 4 << 20
MAX_LINE = 16 << 20
TOO_LONG = f"has a line over {MAX_LINE >> 20} MiB, which no comment needs. Check that it is whole."
BZIP2_THREADS = 3


class BadDump(Exception):
    """The message completes a sentence that begins with the file's name."""

    def __init__(self, message: str, sha256: str | None = None) -> None:
        super().__init__(message)
        self.sha256 = sha256  # of the content that is at fault, if it could be read


LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
DECOMPRESSORS: dict[str, Callable[[], Any]] = {
    ".zst": partial(zstd.ZstdDecompressor, options=LONG_WINDOW),
    ".xz": lzma.LZMADecompressor,
}
# How a file of each codec starts. pzstd puts a skippable frame first.
CODECS = {
    ".zst": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    ".xz": rb"\xfd7zXZ\x00",
    ".bz2": rb"BZh[1-9]",
    ".gz": rb"\x1f\x8b",
}
COPY_AGAIN = "Download or copy it again."


def codec_of(file: BinaryIO) -> str:
    """The usual suffix of the codec that the file is packed with, or "" if it is plain."""
    start = file.read(8)
    file.seek(0)
    return next((codec for codec, magic in CODECS.items() if re.match(magic, start)), "")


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


def unpack(file: BinaryIO, codec: str) -> Generator[bytes]:
    try:
        if codec in DECOMPRESSORS:
            yield from _streams(file, DECOMPRESSORS[codec])
        elif codec == ".bz2":
            yield from _bzip2(file)
        else:
            stream = gzip.GzipFile(fileobj=file) if codec == ".gz" else file
            yield from iter(partial(stream.read, CHUNK), b"")
    except EOFError:
        raise BadDump(f"is cut short. {COPY_AGAIN}") from None
    except (OSError, zstd.ZstdError, lzma.LZMAError, zlib.error) as error:
        raise_if_transient(error, file.name)
        raise BadDump(f"is damaged ({error}). {COPY_AGAIN}") from None


def whole_lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes in blocks that end with a newline, as all but the file's last line do."""
    rest = b""
    for chunk in chunks:
        cut = chunk.rfind(b"\n") + 1
        if len(rest) + (chunk.find(b"\n") if cut else len(chunk)) > MAX_LINE:
            raise BadDump(TOO_LONG)
        if cut:
            yield b"".join([rest, memoryview(chunk)[:cut]])
            rest = b""
        rest += chunk[cut:]
    if rest:
        yield rest
