"""An enum's symbol is text, even one that spells a number."""

_NUMBERS = ("inf", "infinity", "nan")


def as_text(symbol: str) -> str:
    return f"{symbol}_" if symbol.lower() in _NUMBERS else symbol
