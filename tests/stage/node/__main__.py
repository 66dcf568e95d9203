"""The command line; the package describes it."""

import json
import sys
from collections.abc import Iterable
from typing import get_origin

from . import __doc__ as usage
from . import build, load
from .state import Json, State


def parse(words: Iterable[str]) -> Json:
    """Turn key=value words into overrides."""
    overrides: Json = {}
    for word in words:
        name, _, text = word.partition("=")
        key, _, entry = name.partition(".")
        kind = State.__annotations__.get(key)
        if entry:
            overrides.setdefault(key, {})[entry] = text
        elif get_origin(kind) is list:
            overrides.setdefault(key, []).extend(text.split(","))
        else:
            overrides[key] = json.loads(text) if kind in (int, bool) else text
    return overrides


if __name__ == "__main__":
    if len(sys.argv) < 3:
        sys.exit(usage)
    try:
        build(load(sys.argv[1]), sys.argv[2], parse(sys.argv[3:]))
    except (OSError, ValueError) as error:
        sys.exit(f"node: {error}")
