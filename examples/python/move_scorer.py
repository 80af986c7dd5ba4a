"""The built-in network in PyTorch, for the `features` observation. The other examples share it.

A plain MLP over the bytes learns little. This scores every legal move with the same weights.
"""

from collections.abc import Sequence

import torch
from solitaire_gym import Field, ObservationSpec
from torch import Tensor, nn

MASKED_LOGIT = -1e9


class FieldEmbedding(nn.Module):
    """The sum of an embedding for each byte's value. The bytes of an unordered field share theirs."""

    def __init__(self, fields: Sequence[Field], width: int) -> None:
        super().__init__()
        first_rows: list[int] = []
        rows = 0
        for field in fields:
            stride = 0 if field.unordered else field.max + 1
            first_rows += [rows + byte * stride for byte in range(field.len)]
            rows = first_rows[-1] + field.max + 1
        self.register_buffer("first_rows", torch.tensor(first_rows), persistent=False)
        self.table = nn.EmbeddingBag(rows, width, mode="sum")
        nn.init.normal_(self.table.weight, std=0.3 / len(first_rows) ** 0.5)

    def forward(self, values: Tensor) -> Tensor:
        return self.table(values.long() + self.first_rows)


class MoveScorer(nn.Module):
    def __init__(self, spec: ObservationSpec, width: int = 64, hidden: int = 32) -> None:
        super().__init__()
        self.actions, self.position_len = spec.actions, sum(field.len for field in spec.position)
        self.position = FieldEmbedding(spec.position, width)
        self.move = FieldEmbedding(spec.per_move, width)
        self.logit = nn.Sequential(
            nn.Linear(width, hidden, bias=False), nn.ReLU(), nn.Linear(hidden, 1, bias=False)
        )
        self.summary = nn.Linear(2 * width, hidden)
        self.value = nn.Linear(hidden, 1)

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        """The masked logits and the values. A move is legal where the first byte of its column is not 0."""
        columns = observations[:, self.position_len :].unflatten(1, (-1, self.actions))
        owners, actions = columns[:, 0].nonzero(as_tuple=True)
        positions = self.position(observations[:, : self.position_len])
        moves = (self.move(columns[owners, :, actions]) + positions.index_select(0, owners)).relu()
        logits = positions.new_full((len(observations), self.actions), MASKED_LOGIT)
        logits = logits.index_put((owners, actions), self.logit(moves).squeeze(1))
        pooled = torch.zeros_like(positions).index_add(0, owners, moves)
        return logits, self.value(self.summary(torch.cat([positions.relu(), pooled], 1)).relu()).squeeze(1)
