"""The version of lemmalab. It is here so that no module has to import the package's public API."""

__version__ = "0.1.0"
