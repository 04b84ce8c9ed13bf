"""A file that goes with a message or a result. Its content is a blob."""

from pydantic import BaseModel, ConfigDict

from tools.core.blobs import Blobs
from tools.core.images import Image
from tools.core.text import size

TEXT = "text/plain"
PREFIX = "attachment:"  # before its id, it makes a path for the tools that read files


class Attached(BaseModel):
    """It is redacted UTF-8 text, or a scaled PNG or JPEG."""

    model_config = ConfigDict(frozen=True)

    id: str = ""  # of its row, once it has one
    name: str
    media_type: str
    size: int
    content: str  # the hash of the blob
    width: int = 0
    height: int = 0

    @classmethod
    def image(cls, name: str, image: Image, blobs: Blobs) -> "Attached":
        return cls(
            name=name,
            media_type=image.media_type,
            size=len(image.data),
            content=blobs.put(image.data),
            width=image.width,
            height=image.height,
        )

    @classmethod
    def text(cls, name: str, text: str, blobs: Blobs) -> "Attached":
        data = text.encode()
        return cls(name=name, media_type=TEXT, size=len(data), content=blobs.put(data))

    @property
    def path(self) -> str:
        return PREFIX + self.id

    @property
    def is_image(self) -> bool:
        return self.media_type != TEXT

    @property
    def measure(self) -> str:
        return f"{self.width} by {self.height} pixels" if self.is_image else size(self.size)
