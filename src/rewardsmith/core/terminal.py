"""Text from files, environments and models, made safe for a terminal."""

import re

# Control codes, the marks that reorder a line, and the surrogates that stand for a file name's stray bytes.
_UNSAFE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text`, with each character that a terminal would obey, or could not encode, spelt out."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text)
