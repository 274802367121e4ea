"""The model file's container: a zip of one JSON document, its arrays, and their checksum."""

import hashlib
import io
import json
import math
import zipfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from rarelearn.runtime.arrays import Array
from rarelearn.runtime.errors import InputError, require
from rarelearn.runtime.output import atomic_output

FORMAT, VERSION = "rarelearn-model", 2
MAX_BYTES, MAX_DOCUMENT_BYTES, MAX_ARRAYS = 8 << 30, 1 << 29, 1_000_000
# Past the first 64 MB, a file may unpack to at most this many times its size.
_FREE_BYTES, _MAX_EXPANSION = 1 << 26, 200
_DOCUMENT, _CHECKSUM = "model.json", "sha256"
# What zipfile, json and NumPy raise on bytes that are not what they claim to be.
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, RuntimeError, OSError)


class NewerFileError(InputError):
    pass


def write_archive(path: Path, content: Any, arrays: list[Array]) -> None:
    from rarelearn import __version__

    document = {"format": FORMAT, "version": VERSION, "written_by": __version__, "model": content}
    members = {_DOCUMENT: json.dumps(document).encode()}
    for number, array in enumerate(arrays):
        buffer = io.BytesIO()
        little_endian = array.astype(array.dtype.newbyteorder("<"), order="C", copy=False)
        np.lib.format.write_array(buffer, little_endian, version=(1, 0), allow_pickle=False)
        members[_array_name(number)] = buffer.getvalue()
    total = sum(map(len, members.values()))
    within = total <= MAX_BYTES and len(members[_DOCUMENT]) <= MAX_DOCUMENT_BYTES
    require(within and len(arrays) <= MAX_ARRAYS, "The model is past the file's size limits.")
    members[_CHECKSUM] = _digest(members.values())
    # A large model is stored as it is, so that it can never look like a zip bomb.
    method = zipfile.ZIP_DEFLATED if total < _FREE_BYTES // 2 else zipfile.ZIP_STORED
    with atomic_output(path) as stream, zipfile.ZipFile(stream, "w") as archive:
        for name, data in members.items():  # With no timestamps, equal models make equal files.
            archive.writestr(zipfile.ZipInfo(name), data, method, compresslevel=1)


def read_archive(path: Path) -> tuple[Any, list[Array]]:
    with path.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                return _read(archive, path.stat().st_size)
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"it is cut short, damaged or not a model ({error})") from error


def _read(archive: zipfile.ZipFile, file_size: int) -> tuple[Any, list[Array]]:
    entries = archive.infolist()
    allowed = min(MAX_BYTES, _FREE_BYTES + _MAX_EXPANSION * file_size)
    within = sum(entry.file_size for entry in entries) <= allowed and len(entries) <= MAX_ARRAYS + 2
    require(
        within and archive.getinfo(_DOCUMENT).file_size <= MAX_DOCUMENT_BYTES,
        "it is past the size limits",
    )
    methods = {entry.compress_type for entry in entries}
    require(methods <= {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}, "its compression is unknown")

    def read(name: str) -> bytes:
        with archive.open(name) as member:  # Sized, so that a lying entry cannot inflate further.
            return member.read(archive.getinfo(name).file_size)

    text = read(_DOCUMENT)
    document = json.loads(text)
    require(isinstance(document, dict) and document.get("format") == FORMAT, "it is not a model")
    if isinstance(document["version"], int) and document["version"] > VERSION:
        raise NewerFileError(
            f"it is in format {document['version']}, and this release reads {VERSION}"
        )
    blobs = [read(_array_name(number)) for number in range(len(entries) - 2)]
    require(read(_CHECKSUM) == _digest([text, *blobs]), "it was altered after it was saved")
    version = document["version"]
    require(type(version) is int and version >= 1, "its format version is unknown")
    arrays = [_parse_array(blob) for blob in blobs]
    if version == VERSION:
        return document["model"], arrays
    from rarelearn.storage.migrations import migrate  # It imports much that scoring does not need.

    return migrate(document["model"], arrays, version), arrays


def _parse_array(blob: bytes) -> Array:
    """The header is believed only if the bytes bear it out, so it cannot ask for memory."""
    stream = io.BytesIO(blob)
    try:
        np.lib.format.read_magic(stream)
        shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    except Exception as error:  # NumPy lets the errors of Python's own parser through.
        raise InputError("one of its arrays has a damaged header") from error
    plain = dtype.kind in "biufUS" and dtype.itemsize and not fortran_order
    sized = all(0 <= length <= MAX_BYTES for length in shape)
    sized &= math.prod(shape) * dtype.itemsize == len(blob) - stream.tell()
    require(plain and sized, "one of its arrays is misshapen")
    array = np.frombuffer(blob, dtype, offset=stream.tell())
    if dtype.kind in "bU":
        units, most = (np.uint8, 1) if dtype.kind == "b" else (np.uint32, 0x10FFFF)
        require(array.view(units).max(initial=0) <= most, "one of its arrays holds invalid values")
    return array.reshape(shape).astype(dtype.newbyteorder("="))


def _array_name(number: int) -> str:
    return f"arrays/{number}.npy"


def _digest(blobs: Iterable[bytes]) -> bytes:
    digest = hashlib.sha256()
    for blob in blobs:
        digest.update(blob)
    return digest.hexdigest().encode()
