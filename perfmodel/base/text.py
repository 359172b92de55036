"""Users' text, made safe to save and to show."""


def well_formed(text: str) -> str:
    """Joins the surrogate pairs that JSON's escapes make, and replaces lone ones, which no file can hold."""
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def printable(text: object) -> str:
    """Control characters in a name must not reach the terminal."""
    whole = str(text)
    return whole if whole.isprintable() else "".join(char if char.isprintable() else " " for char in whole)
