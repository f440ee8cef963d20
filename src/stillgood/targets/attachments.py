"""Images and PDFs that go with a message."""

import base64
import re
from pathlib import PurePath

from stillgood.core.chat import PDF, Image
from stillgood.core.errors import SuiteError
from stillgood.store.files import Folder, read_bytes
from stillgood.text.strings import shorten

MEDIA_TYPES = {
    ".gif": "image/gif",
    ".jpeg": "image/jpeg",
    ".jpg": "image/jpeg",
    ".pdf": PDF,
    ".png": "image/png",
    ".webp": "image/webp",
}


def read_attachment(address: str, folder: Folder) -> Image:
    """The file at a path from `folder`, or in a `data:` URL."""
    if (inline := re.match(r"data:([\w/]+);base64,", address)) and inline[1] in MEDIA_TYPES.values():
        return Image(inline[1], address[inline.end() :], "document.pdf" if inline[1] == PDF else "")
    if re.match(r"(?:https?|gs)://", address):
        raise SuiteError(f"`{shorten(address)}` is not fetched. Save it beside the suite, and give its path.")
    media_type = MEDIA_TYPES.get(PurePath(address).suffix.lower())
    if media_type is None:
        raise SuiteError(
            f"`{shorten(address)}` is not an image or a PDF. Use one of {', '.join(MEDIA_TYPES)}."
        )
    data = base64.b64encode(read_bytes(folder.locate(address.removeprefix("file://")))).decode()
    return Image(media_type, data, PurePath(address).name if media_type == PDF else "")
