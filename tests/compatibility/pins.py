"""Each file in pinned/ lists facts that users' programs may rely on, one to a line."""

import os
from pathlib import Path

FOLDER = Path(__file__).parent / "pinned"


def pinned(name):
    return (FOLDER / f"{name}.txt").read_text().splitlines()


def assert_pinned(name, facts):
    """What was true stays so, and what is new is listed. GEMMSMITH_PIN=1 adds it to the list."""
    old, facts = pinned(name), list(dict.fromkeys(facts))
    assert [fact for fact in old if fact not in facts] == [], "a promise is broken"
    new = [fact for fact in facts if fact not in old]
    if os.environ.get("GEMMSMITH_PIN"):
        (FOLDER / f"{name}.txt").write_text("".join(f"{fact}\n" for fact in old + new))
    else:
        assert new == [], "if these are to be public for good, run again with GEMMSMITH_PIN=1"
