"""YAML that cannot run code or exhaust memory."""

from __future__ import annotations

import yaml

from killtrace.errors import InputError

SafeLoader: type[yaml.SafeLoader] = getattr(yaml, "CSafeLoader", yaml.SafeLoader)

# Hermes's whole default config has about 1,000 values, six deep.
MAX_VALUES, MAX_DEPTH = 100_000, 60
_CHARS_PER_VALUE = 100


def refuse_excess(text: str) -> None:
    """Sizes the document, aliases expanded, from its events: building the tree first could exhaust the stack."""
    sizes: dict[str | None, tuple[int, int]] = {}
    parents: list[tuple[str | None, int]] = []
    total = deepest = 0
    for event in yaml.parse(text, SafeLoader):
        size, depth = 1, 0
        if isinstance(event, yaml.CollectionStartEvent):
            parents.append((event.anchor, total))
            sizes[event.anchor] = (MAX_VALUES, 0)  # an alias inside its own anchor never ends
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = parents.pop()
            sizes[anchor] = (total - before, deepest - len(parents))
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = (1 + len(event.value) // _CHARS_PER_VALUE, 0)
            size = sizes[event.anchor][0]
        elif isinstance(event, yaml.AliasEvent):
            size, depth = sizes.get(event.anchor, (1, 0))
        total += size
        deepest = max(deepest, len(parents) + depth)
        if total > MAX_VALUES or len(parents) > MAX_DEPTH or deepest > 5 * MAX_DEPTH:
            raise InputError(f"expands to over {MAX_VALUES:,} values or {MAX_DEPTH} levels")
