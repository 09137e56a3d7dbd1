"""What differs between the two APIs, from www.pexels.com/api/documentation and pixabay.com/api/docs."""

import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar

from pydantic import BaseModel, HttpUrl

from pitviper.errors import InputError
from pitviper.specs.backgrounds import Provider


class Hit(BaseModel):
    id: int
    image_url: HttpUrl
    #: The title or the tags.
    description: str
    author: str
    page_url: str


class Page(BaseModel):
    hits: list[Hit]
    has_more: bool


class Api(ABC):
    name: ClassVar[str]
    home: ClassVar[str]
    public_url: ClassVar[str]
    #: A key's default limit: this many requests in this many seconds.
    limit: ClassVar[tuple[int, int]]

    def __init__(self) -> None:
        self.key_variable = f"{self.name.upper()}_API_KEY"
        self.url = os.environ.get(f"PITVIPER_{self.name.upper()}_URL", self.public_url)
        self._key = os.environ.get(self.key_variable, "").strip()
        if not (self._key and self._key.isascii() and self._key.isprintable()):
            raise InputError(
                f"{self.key_variable}: holds no key; set it to yours, or leave {self.name} out with --from"
            )

    @abstractmethod
    def request(self, query: str, page: int, per_page: int) -> dict[str, Any]:
        """The parameters and headers of a search. Pages count from 1."""

    @abstractmethod
    def parse(self, body: Any, page: int, per_page: int) -> Page: ...

    @abstractmethod
    def seconds_to_reset(self, header: float, now_s: float) -> float:
        """What X-RateLimit-Reset means."""


class Pexels(Api):
    name, home, public_url = "Pexels", "https://www.pexels.com", "https://api.pexels.com/v1/search"
    limit = (200, 3600)

    def request(self, query: str, page: int, per_page: int) -> dict[str, Any]:
        params = {"query": query, "orientation": "landscape", "page": page, "per_page": per_page}
        return {"params": params, "headers": {"Authorization": self._key}}

    def parse(self, body: Any, page: int, per_page: int) -> Page:
        hits = [
            Hit(
                id=photo["id"],
                image_url=photo["src"]["large2x"],
                description=photo.get("alt") or "",
                author=photo["photographer"],
                page_url=photo["url"],
            )
            for photo in body["photos"]
        ]
        # The address in next_page is not followed: the key goes to one place only.
        return Page(hits=hits, has_more=bool(hits and body.get("next_page")))

    def seconds_to_reset(self, header: float, now_s: float) -> float:
        return header - now_s


class Pixabay(Api):
    name, home, public_url = "Pixabay", "https://pixabay.com", "https://pixabay.com/api/"
    limit = (100, 60)

    def request(self, query: str, page: int, per_page: int) -> dict[str, Any]:
        filters = {"image_type": "photo", "orientation": "horizontal", "safesearch": "true"}
        return {"params": {"key": self._key, "q": query, **filters, "page": page, "per_page": per_page}}

    def parse(self, body: Any, page: int, per_page: int) -> Page:
        hits = [
            Hit(
                id=photo["id"],
                image_url=photo["largeImageURL"],
                description=photo["tags"],
                author=photo["user"],
                page_url=photo["pageURL"],
            )
            for photo in body["hits"]
        ]
        # `total` counts all matches, but only `totalHits` of them can be reached.
        return Page(hits=hits, has_more=bool(hits) and page * per_page < body["totalHits"])

    def seconds_to_reset(self, header: float, now_s: float) -> float:
        return header


APIS: dict[Provider, type[Api]] = {"pexels": Pexels, "pixabay": Pixabay}
