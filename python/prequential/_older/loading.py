"""Panels in format 1."""

from __future__ import annotations

from .._versioned import State


def panel(state: State) -> State:
    # It did not record its files.
    return {"_notes": state.pop("notes"), "origins": {}, **state}
