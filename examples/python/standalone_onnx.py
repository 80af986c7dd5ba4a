"""Chooses a Tournament move with nothing but onnxruntime and an export that reads `board`.

It builds the bytes and the mask from a typed position as docs/encodings.md describes them, for the standard
rules with assist. It does not import solitaire_gym.

    solitaire-gym export pretrained-board --game tournament --out board.onnx
    python examples/python/standalone_onnx.py board.onnx positions.jsonl
"""

import argparse
import json
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime

RANKS, SUITS, UNSEEN = "A23456789TJQK", "CDHS", 53
SOURCES = [f"t{pile}" for pile in range(6)] + [f"r{reserve}" for reserve in range(8)]
MOVES = [f"build {source}" for source in SOURCES] + [f"t{pile} to a reserve" for pile in range(6)] + ["deal"]


def codes(cards: str, room: int) -> list[int]:
    """The codes of some cards, and then zeros."""
    found = [
        13 * SUITS.index(card[-1]) + RANKS.index(card[0]) + 1
        for card in cards.upper().replace("10", "T").split()
    ]
    return found + [0] * (room - len(found))


def board(position: dict[str, Any]) -> list[int]:
    stock = codes(position["stock"], 80)
    if position["redeals_left"] == 2:  # The stock is unseen until it has been gathered.
        stock = [UNSEEN if code else 0 for code in stock]
    piles = [code for pile in position["t"] for code in codes(pile, 20)]
    reserves = [codes(reserve, 1)[0] for reserve in position["r"]]
    return [*piles, *stock, *reserves, *position["fa"], *position["fk"], position["redeals_left"]]


def mask(position: dict[str, Any]) -> list[bool]:
    def is_wanted(cards: str) -> bool:
        if not cards:
            return False
        suit, below = divmod(codes(cards, 0)[-1] - 1, 13)
        up, down = position["fa"][suit], position["fk"][suit]
        return below in (up, 12 - down) or up + down == 13

    builds = [is_wanted(source) for source in position["t"] + position["r"]]
    to_reserve = [bool(pile) and "" in position["r"] for pile in position["t"]]
    has_cards = position["stock"] or (position["redeals_left"] and any(position["t"]))
    return [*builds, *to_reserve, bool(has_cards) and not any(builds), *[False] * 22]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "records", type=Path, help="a line of JSON for each position, with the position as `start`"
    )
    arguments = parser.parse_args()
    session = onnxruntime.InferenceSession(arguments.model)
    for line in filter(str.strip, arguments.records.read_text("utf-8-sig").splitlines()):
        position = json.loads(line)["start"]
        inputs = {
            "observation": np.array([board(position)], np.uint8),
            "action_mask": np.array([mask(position)], np.int8),
        }
        logits, value = session.run(None, inputs)
        action = logits.argmax()
        print(
            f"action {action}: {MOVES[action]} (value {value[0]:.2f})"
            if any(mask(position))
            else "the game is over"
        )


if __name__ == "__main__":
    main()
