"""How a class declares that a shortcut computes what its methods do."""


def objection(owner: type, flag: str, *methods: str) -> str | None:
    """Why `owner` cannot take the fast path `flag`, which relies on what `methods` do.

    A subclass inherits a declaration unless it replaces one of them. Then it must declare anew.
    """
    if not getattr(owner, flag, False):
        return f"{owner.__name__} does not declare {flag} = True"
    for each in owner.__mro__:
        if flag in vars(each):
            break
        if own := next((name for name in methods if name in vars(each)), None):
            return f"{each.__name__} has its own {own}, and does not declare {flag} = True"
    return None
