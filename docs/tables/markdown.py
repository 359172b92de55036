def table(header, rows):
    lines = header, ("---",) * len(header), *rows
    return "".join(f"| {' | '.join(map(_cell, line))} |\n" for line in lines)


def _cell(value):
    return " ".join(str(value).split()).replace("|", r"\|")
