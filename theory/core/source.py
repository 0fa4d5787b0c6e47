"""Citations: one bibliography, and places in its works."""

from dataclasses import dataclass
from typing import Literal

Standing = Literal["as printed", "repaired", "ours", "yours"]


@dataclass(frozen=True)
class Work:
    """An entry of the bibliography, in plain text."""

    key: str
    authors: str
    title: str
    venue: str
    year: int

    def __str__(self) -> str:
        return f'{self.authors}, "{self.title}", {self.venue}, {self.year}'


@dataclass(frozen=True)
class Source:
    """A place in a work, such as "Lemma 2"."""

    work: Work
    locator: str

    def __str__(self) -> str:
        return f"{self.locator} in {self.work}"


BASAR_TUTORIAL = Work(
    "basar2024",
    "Tamer Başar",
    "Dynamic Games with Networked Players and Learning Algorithms — A Tutorial",
    "20th ISDGA, Valladolid, Spain",
    2024,
)

BARAKAT_TALK = Work(
    "barakat2024",
    "Anas Barakat, with Pragnya Alatur and Niao He",
    "Independent Policy Mirror Descent for Markov Potential Games: Scaling to Large Number of Players",
    "talk at CDC",
    2024,
)
