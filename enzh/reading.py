"""Reading a file's text, also from inside a zip or a gzip, within limits."""

import gzip
import re
import zipfile
import zlib
from pathlib import Path

from enzh.errors import UserError

MAX_BYTES = 2**30  # of a file or an archive, unpacked
MAX_LINES = 10**7
NO_TEXT = {
    **dict.fromkeys(["xlsx", "xls", "ods", "numbers"], "a spreadsheet; save it as CSV in UTF-8"),
    **dict.fromkeys(["tar", "tgz", "bz2", "xz", "7z", "rar"], "an archive; unpack it first"),
}
# zipfile and gzip have no one error for damage.
DAMAGE = (EOFError, OSError, RuntimeError, ValueError, zipfile.BadZipFile, zlib.error)

File = Path | zipfile.Path


def name_parts(file: File) -> list[str]:
    return re.split(r"[._\- ]", file.name.lower().removesuffix(".gz"))


def wrong_encoding(name: object, encoding: str) -> UserError:
    return UserError(
        f"{name} is not {encoding} text; name its encoding with --encoding, "
        "such as gb18030 or utf-16"
    )


def too_large(file: File, limit: str) -> UserError:
    return UserError(f"{file} holds more than {limit}; cut it into smaller files")


def files_in_zip(path: Path) -> list[zipfile.Path]:
    path.open("rb").close()  # a file that we may not read is not damaged
    try:
        archive = zipfile.ZipFile(path)
    except DAMAGE:
        raise UserError(f"{path} is not a whole zip file; download it again") from None
    if sum(member.file_size for member in archive.infolist()) > MAX_BYTES:
        raise too_large(path, f"{MAX_BYTES:,} bytes")
    names = sorted(name for name in archive.namelist() if not name.endswith("/"))
    return [zipfile.Path(archive, name) for name in names]


def read_bytes(file: File) -> bytearray:
    content = bytearray()
    try:
        with file.open("rb") as raw:
            stream = gzip.GzipFile(fileobj=raw) if file.name.lower().endswith(".gz") else raw
            while chunk := stream.read(2**20):  # a gzip does not tell its size in advance
                content += chunk
                if len(content) > MAX_BYTES:
                    raise too_large(file, f"{MAX_BYTES:,} bytes")
    except DAMAGE as error:
        if getattr(error, "filename", None):  # the system's own message says more
            raise
        raise UserError(f"{file} cannot be unpacked ({error}); download it again") from None
    return content


def read_text(file: File, encoding: str) -> str:
    if kind := NO_TEXT.get(name_parts(file)[-1]):
        raise UserError(f"{file} is {kind}")
    content = read_bytes(file)
    if max(content.count(b"\n"), content.count(b"\r")) > MAX_LINES:
        raise too_large(file, f"{MAX_LINES:,} lines")
    try:
        text = content.decode(encoding)
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise wrong_encoding(f"{file}, line {line},", encoding) from None
    if "\0" in text:  # English in UTF-16 is valid UTF-8, with a zero after each letter
        raise wrong_encoding(file, encoding)
    return text.removeprefix("\ufeff")


def split_lines(text: str) -> list[str]:
    """Not `splitlines`: a stray \\r or U+2028 inside a sentence would shift every later pair."""
    end = "\n" if "\n" in text else "\r"
    return text.removesuffix(end).split(end) if text else []
