"""How the OpenEnv front is set up."""

import re
from dataclasses import dataclass

from qagym.errors import InvalidInput, shown


@dataclass(frozen=True)
class FrontSettings:
    port: int
    default_task: str
    hosts: tuple[str, ...] = ()  # public names that it is reached by: "qa.example.org", "*.example.org" or "*"
    in_space: bool = False  # on Hugging Face Spaces, whose page shows the playground in a frame
    fleet: str = ""  # the name that gives the address of every replica


def host_names(*lists: str) -> tuple[str, ...]:
    """The names in some comma-separated lists."""
    names = tuple(name for text in lists for name in text.lower().replace(",", " ").split())
    for name in names:
        if not re.fullmatch(r"\*|(\*\.)?[\w-]+(\.[\w-]+)*", name, re.ASCII):
            raise InvalidInput(
                f"--allow-host {shown(name)}: give a name with no scheme or port, "
                "such as qa.example.org or *.example.org"
            )
    return names
