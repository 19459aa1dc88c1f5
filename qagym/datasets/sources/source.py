"""Where a data set comes from: a path or a Hub name, with settings written like a URL's query."""

import os
import re
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import quote, unquote

from qagym.errors import DatasetError, listed, shown

# Name: repository, and the config that is read unless another is asked for.
HUB = {
    "squad": ("rajpurkar/squad", "plain_text"),
    "squad_v2": ("rajpurkar/squad_v2", "squad_v2"),
    "trivia_qa": ("mandarjoshi/trivia_qa", "rc.wikipedia"),
}
ON_HUB = "hf:"  # before any other repository's name
HOLDOUT = "holdout"  # a setting of every kind

_REPOSITORY = re.compile(r"\w[\w.-]*/\w[\w.-]*", re.ASCII)
_SETTINGS = ("split", "config", "max_questions")
# A slash after the ? shows that it was all a path, unless the slash is in a setting that takes one.
_PATH_SETTINGS = ("corpus", "images", "reference")
_QUERY = re.compile(rf"\w+=[^/\\?]*|(\w+=[^/\\?&]*&)*({'|'.join(_PATH_SETTINGS)})=[^?]*|")


@dataclass(frozen=True)
class Source:
    """A data set to load. A Hub name wins over a file of that name, which `./squad` still reaches."""

    location: str
    split: str | None = None
    config: str | None = None
    max_questions: int | None = None  # or scenes
    options: tuple[tuple[str, str], ...] = ()  # the settings that only some kinds of data set have

    def __post_init__(self) -> None:
        object.__setattr__(self, "location", _location(self.location))
        if not self.location.strip() or "\0" in self.location:
            raise DatasetError(f"{shown(self.location)} names no data set; give a path or one of {listed(HUB)}")
        if self.on_hub and not _REPOSITORY.fullmatch(self.repository):
            raise DatasetError(f"{shown(self.location)} names no repository; write hf:OWNER/NAME")
        cap = self.max_questions
        if cap is not None and (type(cap) is not int or cap < 1):
            raise DatasetError(f"{self.location}: max_questions is {shown(cap)}; give a whole number, 1 or more")
        for key, value in self.settings.items():
            if not value:
                raise DatasetError(f"{self.location}: {key} is empty; give a name, or leave the setting out")

    @classmethod
    def parse(cls, text: "str | os.PathLike[str]") -> "Source":
        """Reads `LOCATION` or `LOCATION?split=S&config=C&max_questions=N`. A path object has no settings."""
        if not isinstance(text, str):
            return cls(_location(text))
        location, mark, query = text.rpartition("?")
        if not mark or not _QUERY.fullmatch(query):
            return cls(text)
        settings: dict[str, str] = {}
        for pair in filter(None, query.split("&")):
            key, _, value = pair.partition("=")
            if key in settings or (key not in _SETTINGS and key not in all_settings()):
                fault = f"the setting {shown(key)} {'is given twice' if key in settings else 'is unknown'}"
                raise DatasetError(
                    f"{text}: {fault}; the settings are {listed(all_settings())}; not all suit every kind"
                )
            settings[key] = unquote(value)
        cap = settings.get("max_questions")
        if cap is not None and not re.fullmatch(r"[0-9]{1,18}", cap):
            raise DatasetError(f"{location}: max_questions is {shown(cap)}; give a whole number, 1 or more")
        options = tuple(sorted((key, value) for key, value in settings.items() if key not in _SETTINGS))
        return cls(location, settings.get("split"), settings.get("config"), None if cap is None else int(cap), options)

    def __str__(self) -> str:
        query = "&".join(
            f"{key}={quote(value, safe='/' * (key in _PATH_SETTINGS))}" for key, value in self.settings.items()
        )
        # An empty query protects a path that itself ends in something like one.
        _, mark, tail = self.location.rpartition("?")
        return f"{self.location}?{query}" if query or (mark and _QUERY.fullmatch(tail)) else self.location

    @property
    def settings(self) -> dict[str, str]:
        """All that were given, as text."""
        values = ((key, getattr(self, key)) for key in _SETTINGS)
        return {key: str(value) for key, value in values if value is not None} | dict(self.options)

    @property
    def undivided(self) -> "Source":
        return replace(self, options=tuple(option for option in self.options if option[0] != HOLDOUT))

    @property
    def on_hub(self) -> bool:
        return self.location in HUB or self.location.startswith(ON_HUB)

    @property
    def repository(self) -> str:
        """OWNER/NAME, for a source on the Hub."""
        named = HUB.get(self.location)
        return named[0] if named else self.location.removeprefix(ON_HUB).removeprefix("//datasets/")

    @property
    def name(self) -> str:
        """A short name that needs no quoting: the file's stem or the Hub name, then any config and split."""
        from qagym.datasets.kinds import all_kinds

        whole = (Path(self.location) if self.location.strip("./") else Path(self.location).resolve()).name
        suffixes = "|".join(re.escape(suffix) for kind in all_kinds() for suffix in kind.suffixes)
        stem = re.sub(rf"({suffixes})?(\.gz)?\Z", "", whole, count=1, flags=re.IGNORECASE)
        return plain_name("-".join(filter(None, (stem, self.config, self.split))))


def all_settings() -> list[str]:
    from qagym.datasets.kinds import all_kinds

    return list(dict.fromkeys([*_SETTINGS, HOLDOUT, *(key for kind in all_kinds() for key in kind.settings)]))


def plain_name(text: str) -> str:
    return re.sub(r"[^\w.-]+", "_", text).strip("_.-") or "dataset"


def _location(place: "str | os.PathLike[str]") -> str:
    """`Path("./squad")` forgets its dot, and must still mean a file."""
    text = os.fspath(place)
    return f"./{text}" if (text in HUB or text.startswith(ON_HUB)) and not isinstance(place, str) else text


def local_path(given: str, beside: Path | None = None) -> Path:
    """With its `~` expanded. One that the working folder lacks is looked for in the folder `beside`."""
    path = Path(os.path.expanduser(given))  # noqa: PTH111 (Path.expanduser raises for an unknown user)
    return beside / path if beside and not os.path.lexists(path) and os.path.lexists(beside / path) else path
