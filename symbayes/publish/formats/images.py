"""Finds and reads a handout's images."""

from hashlib import sha256
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote

from symbayes.errors import InputError
from symbayes.sources.files import check_readable

MAX_IMAGE_BYTES = 20 * 2**20


class _Format(NamedTuple):
    media_type: str
    signature: bytes


_FORMATS = {
    ".png": _Format("image/png", b"\x89PNG\r\n\x1a\n"),
    ".jpg": _Format("image/jpeg", b"\xff\xd8\xff"),
    ".jpeg": _Format("image/jpeg", b"\xff\xd8\xff"),
    ".svg": _Format("image/svg+xml", b"<svg"),
    ".pdf": _Format("application/pdf", b"%PDF-"),
}


class Image(NamedTuple):
    """`name` comes from the bytes: it is safe in TeX and in addresses, and two images never share one."""

    name: str
    media_type: str
    data: bytes


def find_images(folder: Path, address: str) -> list[Path]:
    """The image's file, then its twin if it has one: TeX cannot show SVG, nor a browser PDF."""
    if "://" in address or address.startswith(("data:", "//")):
        raise InputError("an image must be a file, so that the handout works offline: save it beside the source")
    path = folder / unquote(address)
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"the image {unquote(address)} must be a .png, .jpg, .svg or .pdf file")
    twins = [twin for twin in (_for_tex(path), _for_web(path)) if twin != path and twin.exists()]
    for each in (path, *twins):
        _read(each)
    return [path, *twins]


def load_image(path: str, for_tex: bool) -> Image:
    named = Path(path)
    chosen = _for_tex(named) if for_tex else _for_web(named)
    if chosen != named and not chosen.exists():
        reader = "TeX" if for_tex else "a browser"
        raise InputError(f"{reader} cannot show {named.name}: save it beside that as {chosen.name} too, or use a PNG")
    return named_image(_read(chosen), chosen.suffix.lower())


def named_image(data: bytes, suffix: str) -> Image:
    return Image(f"image-{sha256(data).hexdigest()[:12]}{suffix}", _FORMATS[suffix].media_type, data)


def _for_tex(path: Path) -> Path:
    return path.with_suffix(".pdf") if path.suffix.lower() == ".svg" else path


def _for_web(path: Path) -> Path:
    return path.with_suffix(".svg") if path.suffix.lower() == ".pdf" else path


def _read(path: Path) -> bytes:
    try:
        check_readable(path, MAX_IMAGE_BYTES)
        data = path.read_bytes()
    except InputError as error:
        raise InputError(f"the image {path.name}: {error.message}") from None
    except OSError as error:
        raise InputError(f"the image {path.name} cannot be read: {error.strerror}") from None
    if _FORMATS[path.suffix.lower()].signature not in data[:4096]:
        raise InputError(f"the image {path.name} is not the {path.suffix} file that its name says")
    return data
