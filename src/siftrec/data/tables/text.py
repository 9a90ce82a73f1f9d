"""The text of a plain, gzip or one-file zip file, in blocks of whole lines."""

import codecs
import gzip
import io
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, cast
from zipfile import BadZipFile, ZipFile

from siftrec.common.errors import SiftrecError
from siftrec.data import limits
from siftrec.data.wording import listed

GZIP, ZIP = b"\x1f\x8b", b"PK\x03\x04"


@contextmanager
def open_unpacked(path: Path) -> Iterator[IO[bytes]]:
    """Open a file, or the one file that is compressed in it. A workbook is opened as it is."""
    if path.exists() and not path.is_file():
        raise SiftrecError(f"{path} is not a regular file. Name a file that holds a table.")
    try:
        with path.open("rb") as file:
            start = file.peek(4)
            if start.startswith(GZIP):
                yield cast(IO[bytes], gzip.GzipFile(fileobj=file))
            elif start.startswith(ZIP):
                yield _open_member(file, path)
            else:
                yield file
    except (BadZipFile, gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise SiftrecError(f"{path} is damaged or cut short ({error}). Fetch it again.") from None
    except OSError as error:
        raise SiftrecError(f"Cannot read {path}: {error.strerror}.") from None


def _open_member(file: IO[bytes], path: Path) -> IO[bytes]:
    archive = ZipFile(file)
    limits.check_unpacked(sum(member.file_size for member in archive.infolist()), path)
    if "[Content_Types].xml" in archive.namelist():
        file.seek(0)
        return file
    # macOS adds hidden files to every archive that it makes.
    names = [n for n in archive.namelist() if not n.endswith("/") and Path(n).name[:1] != "."]
    if len(names) != 1:
        raise SiftrecError(f"{path} holds {listed(names) or 'nothing'}. Unpack it and name one.")
    try:
        return archive.open(names[0])
    except RuntimeError:
        raise SiftrecError(f"{path} is encrypted or packed in a rare way. Unpack it.") from None


def read_bytes(file: IO[bytes], path: Path) -> bytes:
    data = bytearray()
    while piece := file.read(1 << 24):
        data += piece
        limits.check_unpacked(len(data), path)
    return bytes(data)


def replace_surrogates(text: str) -> str:
    """Replace each lone surrogate, such as half of an emoji, with a question mark."""
    return text.encode(errors="replace").decode()


def read_blocks(file: IO[bytes], path: Path, encoding: str) -> Iterator[str]:
    """Yield blocks of whole lines. Every line ends in a newline, whatever the file used."""
    size, is_fenced = 0, False
    try:
        codec = "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding
        text = io.TextIOWrapper(file, codec)
    except LookupError:
        raise SiftrecError(f"Unknown --encoding {encoding!r}. Try cp1252 or utf-16.") from None
    try:
        while block := text.read(limits.MAX_LINE):
            block = (block + text.readline(limits.MAX_LINE)).removesuffix("\n")
            if "\0" in block:
                raise UnicodeError("it has zero bytes")
            # Any other line lay within the first read, and so is short enough.
            if len(block) - block.rfind("\n") - 1 > limits.MAX_LINE:
                raise SiftrecError(
                    f"{path} has a line longer than the limit of {limits.MAX_LINE:,} characters. "
                    "Save it with one row a line."
                )
            if is_fenced := is_fenced or (not size and block.startswith("```")):  # Markdown.
                block = re.sub(r"(?m)^```\w*$", "", block)
            limits.check_unpacked(size := size + len(block), path)
            yield block + "\n"
    except UnicodeError as error:
        raise SiftrecError(
            f"{path} is not {encoding.upper()} text ({getattr(error, 'reason', error)}). Name its "
            "encoding with --encoding: Excel on Windows writes cp1252 or utf-16."
        ) from None
    finally:
        text.close()


def number_lines(blocks: Iterator[str]) -> Iterator[tuple[int, list[str]]]:
    """Yield the number of each block's first line, and its lines."""
    first = 1
    for block in blocks:
        lines = block[:-1].split("\n")  # `splitlines` would also cut at rarer separators.
        yield first, lines
        first += len(lines)
