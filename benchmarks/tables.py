"""Prints Markdown tables a row at a time, since a row can take minutes to measure."""


def print_head(*titles: str) -> None:
    print_row(*titles)
    print_row(*["---"] * len(titles))


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(_spell, cells))} |", flush=True)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def _spell(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.3f}"
    return f"{cell:,}" if isinstance(cell, int) else str(cell)
