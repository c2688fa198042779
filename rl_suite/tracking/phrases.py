"""Parts of the sentences that users read."""


def counted(count: int, noun: str) -> str:
    """Such as "1 run" and "1,000 runs"."""
    return f"{count:,} {noun}{'s' * (count != 1)}"
