"""Python's garbage collector, set for a process that plays many episodes."""

import gc


def collect_seldom() -> None:
    """Call it once all is loaded. That lives for ever, and left out of collections it stays shared between workers."""
    gc.freeze()
    gc.set_threshold(20_000, 20, 100)  # episodes hold no cycles, so frequent collections find nothing
