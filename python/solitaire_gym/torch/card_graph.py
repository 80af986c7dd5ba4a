"""The card graph, which reads `board`. The library counts and indexes the cards, and the rest is here."""

from collections.abc import Mapping
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from solitaire_gym import _native
from solitaire_gym.torch.network import Network, linear, spread

LANES = 16
"""The numbers of a message for each head."""
MESSAGES, GATES = 6, 2
CARDS, RANKS = 52, 13
POOLING = 1 / 16


class Nodes(NamedTuple):
    """The seen cards of a batch: position after position, and stack after stack from its bottom."""

    owners: Tensor
    """By node: its position."""
    rows: Tensor
    """By node: its row in a table that has each position's 52 cards."""
    under: Tensor
    """By node: the number of seen cards under it."""
    over: Tensor

    @classmethod
    def of(cls, codes: Tensor, is_bottom: Tensor, bounds: Tensor) -> "Nodes":
        owners, stacks = torch.repeat_interleave(bounds.diff()), is_bottom.cumsum(0) - 1
        under = torch.arange(len(codes), device=codes.device) - is_bottom.nonzero()[stacks, 0]
        return cls(owners, owners * CARDS + codes - 1, under, stacks.bincount()[stacks] - 1 - under)


def scan(messages: Tensor, gates: Tensor, before: Tensor, direction: int, axis: int) -> Tensor:
    """What reaches each row from the `before` rows that precede it in its chain, by doubling."""
    received, gates = (rows.roll(direction, axis) * (before > 0) for rows in (messages, gates))
    steps, longest = 1, int(before.max()) if before.numel() else 0
    while steps < longest:
        received = received + gates * received.roll(direction * steps, axis)
        gates, steps = gates * gates.roll(direction * steps, axis), 2 * steps
    return received


def exchange(signals: Tensor, nodes: Nodes, positions: int) -> Tensor:
    """What each card hears from itself, its stack, its suit and its copies."""
    messages, gates = signals.unflatten(1, (-1, MESSAGES + GATES, LANES)).split([MESSAGES, GATES], 2)
    own, upward, downward, rising, falling, shared = messages.relu().unbind(2)
    resting = (torch.arange(LANES, device=signals.device) + 0.5) / LANES
    stack_gate = (gates[:, :, 0] + resting).clamp(0, 1)
    along_stack = [
        scan(upward, stack_gate, nodes.under.view(-1, 1, 1), 1, 0),
        scan(downward, stack_gate, nodes.over.view(-1, 1, 1), -1, 0),
    ]

    sent = torch.stack([rising, falling, shared, gates[:, :, 1]], 2)
    by_card = sent.new_zeros(positions * CARDS, *sent.shape[1:]).index_add(0, nodes.rows, sent)
    rising, falling, shared, suit_gate = by_card.unflatten(0, (-1, RANKS)).unbind(3)
    suit_gate = (suit_gate + resting).clamp(0, 1)
    lower = torch.arange(RANKS, device=signals.device).view(-1, 1, 1)
    by_rank = [scan(rising, suit_gate, lower, 1, 1), scan(falling, suit_gate, lower.flip(0), -1, 1), shared]
    along_suit = torch.stack(by_rank, 3).flatten(0, 1).index_select(0, nodes.rows)
    return torch.cat([torch.stack([own, *along_stack], 2), along_suit], 2).flatten(1)


class Round(nn.Module):
    """The cards exchange messages, and the position's vector hears from them all."""

    def __init__(self, weights: dict[str, Tensor], name: str) -> None:
        super().__init__()
        self.send = linear(weights, f"{name}.send")
        self.shift = linear(weights, f"{name}.shift")
        self.receive = linear(weights, f"{name}.receive")
        self.gather = linear(weights, f"{name}.gather")
        self.summarise = linear(weights, f"{name}.summarise")

    def forward(self, cards: Tensor, position: Tensor, nodes: Nodes) -> tuple[Tensor, Tensor]:
        signals = self.send(cards) + self.shift(position).index_select(0, nodes.owners)
        cards = cards + self.receive(exchange(signals, nodes, len(position)))
        pooled = cards.new_zeros(len(position), cards.shape[1]).index_add(0, nodes.owners, cards) * POOLING
        return cards, position + self.summarise(self.gather(torch.cat([position, pooled], 1)).relu())


class CardGraph(Network):
    """A graph network over the seen cards. PyTorch cannot trace it, so export it with `save`."""

    NAME = "card-graph"

    def __init__(
        self,
        game: str,
        *,
        rules: Mapping[str, bool] | None = None,
        assist: bool = True,
        width: int = 32,
        rounds: int = 4,
        heads: int = 1,
    ) -> None:
        super().__init__(game, rules, "board", assist, width=width, rounds=rounds, heads=heads)

    def _build(self, weights: dict[str, Tensor]) -> None:
        self.card_table = nn.Parameter(weights["card_table"])
        self.position_table = nn.Parameter(weights["position_table"])
        rounds = sum(name.endswith(".send.weight") for name in weights)
        self.rounds = nn.ModuleList(Round(weights, f"rounds.{index}") for index in range(rounds))
        self.kind_table = nn.Parameter(weights["kind_table"])
        self.move_cards = linear(weights, "move_cards")
        self.move_context = linear(weights, "move_context")
        self.move_logit = linear(weights, "move_logit")
        self.value_hidden = linear(weights, "value_hidden")
        self.value = linear(weights, "value")

    def forward(self, observations: Tensor, masks: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Without masks every action gets a logit, and the value is the same."""
        count, device = len(observations), observations.device
        legal = observations.new_ones(count, self.observation_spec.actions) if masks is None else masks != 0
        arrays = observations.to("cpu", torch.uint8).numpy(), legal.to("cpu", torch.int8).numpy()
        codes, is_bottom, bounds, card_rows, position_rows, move_nodes, move_bounds, move_kinds = (
            torch.from_numpy(array).to(device) for array in _native.card_graph_inputs(self._settings, *arrays)
        )
        nodes = Nodes.of(codes, is_bottom, bounds)
        facts = card_rows.view(len(codes), -1) if len(codes) else card_rows.view(0, 1)
        cards = functional.embedding_bag(facts, self.card_table, mode="sum")
        position = functional.embedding_bag(position_rows.view(count, -1), self.position_table, mode="sum")
        for layer in self.rounds:
            cards, position = layer(cards, position, nodes)

        owners, actions = legal.nonzero(as_tuple=True)
        concerned = functional.embedding_bag(move_nodes, cards, move_bounds[:-1], mode="sum")
        hidden = self.move_cards(concerned.view(len(owners), -1)) + self.kind_table.index_select(
            0, move_kinds
        )
        logits = self.move_logit((hidden + self.move_context(position).index_select(0, owners)).relu())[:, 0]
        return spread(logits, owners, actions, legal), self.value(self.value_hidden(position).relu())[:, 0]
