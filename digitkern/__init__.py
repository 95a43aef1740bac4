"""Recognisers for spoken digits and other small vocabularies."""

__version__ = "0.1.0"
