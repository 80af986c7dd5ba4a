"""The move scorer, which reads `features`."""

from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from solitaire_gym.settings import Field
from solitaire_gym.torch.network import Network, linear, spread


class TableLayout(nn.Module):
    """Which row of a table each value of each byte has. The bytes of an unordered field share theirs."""

    first_rows: Tensor
    highs: Tensor

    def __init__(self, fields: Sequence[Field]) -> None:
        super().__init__()
        first_rows: list[int] = []
        rows = 0
        for field in fields:
            stride = 0 if field.unordered else field.max + 1
            first_rows += [rows + byte * stride for byte in range(field.len)]
            rows = first_rows[-1] + field.max + 1
        highs = [field.max for field in fields for _ in range(field.len)]
        self.register_buffer("first_rows", torch.tensor(first_rows), persistent=False)
        self.register_buffer("highs", torch.tensor(highs), persistent=False)

    def forward(self, table: Tensor, values: Tensor) -> Tensor:
        """For each row of values, the sum of their embeddings."""
        return functional.embedding_bag(
            values.long().minimum(self.highs) + self.first_rows, table, mode="sum"
        )


class MoveScorer(Network):
    """Sums an embedding of each byte for the position and for each move, and scores all moves alike."""

    NAME = "move-scorer"

    def __init__(
        self,
        game: str,
        *,
        rules: Mapping[str, bool] | None = None,
        assist: bool = True,
        width: int = 64,
        hidden: int = 32,
    ) -> None:
        super().__init__(game, rules, "features", assist, width=width, hidden=hidden)

    def _build(self, weights: dict[str, Tensor]) -> None:
        spec = self.observation_spec
        self.position_layout = TableLayout(spec.position)
        # Where the encoding does not describe moves, a move's one byte is its action.
        self.move_layout = TableLayout(spec.per_move or [Field("action", 1, spec.actions - 1, False)])
        self.position_table = nn.Parameter(weights["position_table"])
        self.move_table = nn.Parameter(weights["move_table"])
        self.move_hidden = linear(weights, "move_hidden")
        self.move_logit = linear(weights, "move_logit")
        self.position_hidden = linear(weights, "position_hidden")
        self.pooled_hidden = linear(weights, "pooled_hidden")
        self.value = linear(weights, "value")

    def forward(self, observations: Tensor, masks: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Without masks, a move is legal where the first byte of its column is not 0."""
        spec, position_len = self.observation_spec, len(self.position_layout.highs)
        if spec.per_move:
            columns = observations[:, position_len:].unflatten(1, (-1, spec.actions))
            masks = columns[:, 0] if masks is None else masks
        elif masks is None:
            raise ValueError(f"a move scorer that reads {spec.name} needs the masks")
        owners, actions = masks.nonzero(as_tuple=True)
        move_bytes = columns[owners, :, actions] if spec.per_move else actions[:, None]

        positions = self.position_layout(self.position_table, observations[:, :position_len])
        moves = (self.move_layout(self.move_table, move_bytes) + positions.index_select(0, owners)).relu()
        logits = self.move_logit(self.move_hidden(moves).relu())[:, 0]
        pooled = torch.zeros_like(positions).index_add(0, owners, moves)
        summary = (self.position_hidden(positions.relu()) + self.pooled_hidden(pooled)).relu()
        return spread(logits, owners, actions, masks), self.value(summary)[:, 0]
