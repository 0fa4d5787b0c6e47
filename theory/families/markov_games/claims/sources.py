"""The two talks that the claims concern."""

from lemmalab.theory.core.source import BARAKAT_TALK, BASAR_TUTORIAL, Source


def talk(slide: str) -> Source:
    return Source(BARAKAT_TALK, f'the slide "{slide}"')


def tutorial(slide: str) -> Source:
    return Source(BASAR_TUTORIAL, f'the slide "{slide}"')
