"""Estimates in format 1, whose symbols were always one sequence and never a list of them."""

from __future__ import annotations

from .._versioned import State


def directed(state: State) -> State:
    for symbols in state["_series"]:
        symbols.lengths = None
    return state


def entropy(state: State) -> State:
    state["_symbols"].lengths = None
    return state
