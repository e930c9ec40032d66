"""Names and shares as a page shows them."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterable

LONGEST_NAME = 200


def label(text: object, limit: int = 32) -> str:
    """`text` on one line of at most `limit` characters, all of which XML can hold."""
    whole = str(text)
    if len(whole) > limit:
        head = (limit - 1) // 2
        whole = f"{whole[:head]}…{whole[head + 1 - limit :]}"
    return "".join(
        " " if unicodedata.category(letter) in ("Cc", "Cs") or letter in "\ufffe\uffff" else letter
        for letter in whole
    )


def distinct_labels(names: Iterable[Hashable], limit: int) -> dict[Hashable, str]:
    """A `label` for each name; where two would be the same, the part in which they differ."""
    alike = defaultdict(list)
    for name in dict.fromkeys(names):
        alike[label(name, limit)].append(name)
    labels: dict[Hashable, str] = {}
    for short, group in alike.items():
        texts = [str(name) for name in group]
        if len(group) == 1:
            texts = [short]
        elif len(texts[0]) > limit:
            same = [len(set(letters)) == 1 for letters in zip(*texts, strict=False)]
            skipped = max([*same, False].index(False) - limit // 3, 0)
            texts = [
                "…" * (skipped > 0) + rest[: limit - 2] + "…" * (len(rest) > limit - 2)
                for rest in (text[skipped:] for text in texts)
            ]
        texts = [label(text, limit) for text in texts]
        if len(set(texts)) < len(texts):
            texts = [f"{text} ({number})" for number, text in enumerate(texts, start=1)]
        labels.update(zip(group, texts, strict=True))
    return labels


def sentence(text: str) -> str:
    """The name of an option or a file at its start keeps its spelling."""
    is_name = "." in text.partition(" ")[0].rstrip(".")
    text = text if is_name else f"{text[:1].upper()}{text[1:]}"
    return label(text if text.endswith("?") else f"{text.rstrip('.')}.", 600)


def percent(share: float) -> str:
    """A share that never rounds to none or all unless it is."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{share:.1%}" if 0 < share < 0.095 or 0.99 < share < 1 else f"{share:.0%}"
