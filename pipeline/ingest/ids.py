"""Trace and span ids, as hex in either case, behind 0x, or in base64."""

import base64


def hex_id(given: object, digits: int) -> str:
    """Length decides, since base64 can look like hex and can begin with 0x. The caller checks the result."""
    text = str(given or "")
    if len(text) in (0, digits):
        return text.lower()
    if len(text) == digits + 2:
        return text.lower().removeprefix("0x")
    if len(text) == 16:  # a 64-bit trace id
        return text.lower().zfill(digits)
    try:
        return base64.b64decode(text.rstrip("=") + "==", b"-_").hex() or "?"
    except ValueError:
        return "?"
