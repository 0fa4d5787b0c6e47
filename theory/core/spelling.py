"""What a misspelt name was meant to be."""

from collections.abc import Iterable
from difflib import get_close_matches


def unknown(what: str, name: object, known: Iterable[str], otherwise: str = "") -> str:
    """A message about a name that does not exist, with the nearest one that does.

    If none is near, it lists them all, or says `otherwise`.
    """
    by_folded = {option.casefold(): option for option in known}
    nearest = get_close_matches(str(name)[:80].casefold(), by_folded, n=1, cutoff=0.5)
    otherwise = otherwise or f"choose from {', '.join(by_folded.values())}"
    hint = f"did you mean '{by_folded[nearest[0]]}'?" if nearest else otherwise
    return f"unknown {what} '{str(name)[:80]}'; {hint}"
