"""Times PPO on Tournament's card graph in Burn, and on the same network in PyTorch, on the same threads.

    pip install '.[onnx]' torch safetensors
    python benches/card_graph_pytorch.py --command target/release/solitaire-gym --threads 1

Both start from `pretrained-board`, take batches of the same size and learn from every step. The PyTorch
network is checked against the ONNX export. Like ours, it works only on the seen cards and legal moves.
"""

import argparse
import json
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import safetensors.torch
import solitaire_gym
import torch
from torch import Tensor
from torch.nn import functional

ENVS, ROLLOUT_STEPS, MINIBATCHES = 256, 32, 8
LANES = 16
ROOMS = [20] * 6 + [4] * 20 + [1] * 8
STACK = torch.repeat_interleave(torch.tensor(ROOMS))
LEVEL = torch.cat([torch.arange(room) for room in ROOMS])
KIND = torch.tensor([0] * 6 + [1] * 20 + [2] * 8)
CARD_VALUES = [14, 34, 48, 48, 8, 104, 27, 27, 27, 32, 32, 32]
POSITION_VALUES = [7, 21, 9, 3, 27, 27]
# For the 21 actions of assisted play: the stack that the card leaves, and the kind of move.
SOURCE = torch.tensor([*range(6), *range(26, 34), *range(6), 0])
MOVE_KIND = torch.tensor([0] * 6 + [1] * 8 + [2] * 6 + [3])
RESTING_GATES = (torch.arange(LANES) + 0.5) / LANES


class Cards(NamedTuple):
    """The seen cards of a batch, stack after stack."""

    owner: Tensor
    code: Tensor
    under: Tensor
    over: Tensor
    facts: Tensor
    position_facts: Tensor
    tops: Tensor


def read(boards: Tensor) -> Cards:
    boards, count = boards.long(), len(boards)
    owner, place = ((boards[:, :208] > 0) & (boards[:, :208] < 53)).nonzero(as_tuple=True)
    code, stack, under, node = boards[owner, place], STACK[place], LEVEL[place], torch.arange(len(owner))
    heights = torch.bincount(owner * 34 + stack, minlength=count * 34).view(count, 34)
    over, seen = heights[owner, stack] - 1 - under, heights.sum(1)
    suit, rank = (code - 1) // 13, (code - 1) % 13 + 1
    up, down = boards[owner, 208 + suit], boards[owner, 212 + suit]
    facts = [rank, stack, 16 * KIND[stack] + over.clamp(max=15), 16 * KIND[stack] + under.clamp(max=15)]
    facts += [0 * rank, node - (seen.cumsum(0) - seen)[owner], 13 + rank - up, 27 - rank - down, up + down]
    copies = [
        torch.full((count * 54,), -1).scatter_reduce(0, owner * 54 + code, node, which, include_self=False)
        for which in ("amin", "amax")
    ]
    for offset in (-1, 0, 1):
        flags = 0 * rank
        for other in (copy[owner * 54 + code + offset] for copy in copies):
            step = other - node
            within = (step > 0) + 2 * (step < 0) + 4 * (step == 1) + 8 * (step == -1)
            exists = (other >= 0) & (rank + offset >= 1) & (rank + offset <= 13)
            flags |= exists * torch.where(stack[other] == stack, within, 16)
        facts.append(flags)
    built = boards[:, 208:216].sum(1)
    empty = [(heights[:, kind == KIND] == 0).sum(1) for kind in range(3)]
    position_facts = torch.stack([*empty, boards[:, 216], built // 4, (104 - built - seen) // 4], 1)
    tops = heights.flatten().cumsum(0).view(count, 34) - 1
    return Cards(owner, code, under, over, torch.stack(facts, 1), position_facts, tops)


def embed(table: Tensor, facts: Tensor, values: list[int]) -> Tensor:
    return functional.embedding_bag(facts + torch.tensor([0, *values[:-1]]).cumsum(0), table, mode="sum")


def scan(messages: Tensor, gates: Tensor, before: Tensor, direction: int, axis: int) -> Tensor:
    """What reaches each row from the `before` rows that precede it in its chain, by doubling."""
    is_linked = before > 0
    received, gates = (rows.roll(direction, axis) * is_linked for rows in (messages, gates))
    steps, longest = 1, int(before.max())
    while steps < longest:
        received = received + gates * received.roll(direction * steps, axis)
        gates, steps = gates * gates.roll(direction * steps, axis), 2 * steps
    return received


def exchange(signals: Tensor, cards: Cards, positions: int) -> Tensor:
    messages, gates = signals.view(len(signals), -1, 8, LANES).split([6, 2], 2)
    own, upward, downward, rising, falling, shared = messages.relu().unbind(2)
    stack_gate = (gates[:, :, 0] + RESTING_GATES).clamp(0, 1)
    rows, sent = cards.owner * 52 + cards.code - 1, torch.stack([rising, falling, shared, gates[:, :, 1]], 2)
    by_card = sent.new_zeros(positions * 52, *sent.shape[1:]).index_add(0, rows, sent)
    rising, falling, shared, suit_gate = by_card.view(-1, 13, *sent.shape[1:]).unbind(3)
    suit_gate, ranks = (suit_gate + RESTING_GATES).clamp(0, 1), torch.arange(13).view(13, 1, 1)
    by_rank = [scan(rising, suit_gate, ranks, 1, 1), scan(falling, suit_gate, 12 - ranks, -1, 1), shared]
    along_stack = [
        scan(upward, stack_gate, cards.under.view(-1, 1, 1), 1, 0),
        scan(downward, stack_gate, cards.over.view(-1, 1, 1), -1, 0),
    ]
    along_suit = torch.stack(by_rank, 3).flatten(0, 1).index_select(0, rows)
    return torch.cat([torch.stack([own, *along_stack], 2), along_suit], 2).flatten(1)


def forward(weights: dict[str, Tensor], boards: Tensor, masks: Tensor) -> tuple[Tensor, Tensor]:
    def layer(name: str, inputs: Tensor) -> Tensor:
        return functional.linear(inputs, weights[f"{name}.weight"].T, weights.get(f"{name}.bias"))

    cards = read(boards)
    vectors = embed(weights["card_table"], cards.facts, CARD_VALUES)
    position = embed(weights["position_table"], cards.position_facts, POSITION_VALUES)
    for name in (f"rounds.{index}" for index in range(sum(".send." in name for name in weights))):
        shifts = layer(f"{name}.shift", position).index_select(0, cards.owner)
        received = exchange(layer(f"{name}.send", vectors) + shifts, cards, len(boards))
        vectors = vectors + layer(f"{name}.receive", received)
        pooled = vectors.new_zeros(len(boards), vectors.shape[1]).index_add(0, cards.owner, vectors) / 16
        hidden = layer(f"{name}.gather", torch.cat([position, pooled], 1)).relu()
        position = position + layer(f"{name}.summarise", hidden)

    owner, action = masks.nonzero(as_tuple=True)
    top, has_card = cards.tops[owner, SOURCE[action]], (action != 20)[:, None]
    moved, beneath = vectors[top] * has_card, vectors[top - 1] * (has_card & (cards.under[top, None] > 0))
    hidden = layer("move_cards", torch.cat([moved, beneath, 0 * moved], 1))
    hidden = hidden + weights["kind_table"][MOVE_KIND[action]] + layer("move_context", position)[owner]
    logits = torch.full(masks.shape, -1e9).index_put(
        (owner, action), layer("move_logit", hidden.relu())[:, 0]
    )
    return logits, layer("value", layer("value_hidden", position).relu())[:, 0]


def pytorch_speed(folder: Path, batches: int, chunk: int) -> float:
    weights = safetensors.torch.load_file(folder / "model.safetensors")
    optimizer = torch.optim.Adam([weight.requires_grad_() for weight in weights.values()], 2e-4, fused=True)
    envs = solitaire_gym.SolitaireVectorEnv(
        "tournament", ENVS, observation="board", autoreset_mode="SameStep"
    )
    (boards, info), began = envs.reset(seed=0), time.perf_counter()
    for _ in range(batches):
        steps = []
        for _ in range(ROLLOUT_STEPS):
            inputs = torch.from_numpy(boards), torch.from_numpy(info["action_mask"])
            with torch.no_grad():
                logits, values = forward(weights, *inputs)
            actions = torch.multinomial(logits.softmax(1), 1)
            boards, rewards, *_, info = envs.step(actions[:, 0].numpy())
            steps.append(
                (
                    *inputs,
                    actions,
                    logits.log_softmax(1).gather(1, actions)[:, 0],
                    torch.from_numpy(rewards) - values,
                )
            )
        # One-step errors stand in for the advantages, whose estimation takes no time to speak of.
        seen, masks, chosen, played, advantages = map(torch.cat, zip(*steps, strict=True))
        for minibatch in torch.randperm(len(seen)).chunk(MINIBATCHES):
            optimizer.zero_grad()
            for rows in minibatch.split(chunk):
                logits, values = forward(weights, seen[rows], masks[rows])
                logits, advantage = logits.log_softmax(1), advantages[rows]
                ratio = (logits.gather(1, chosen[rows])[:, 0] - played[rows]).exp()
                surrogate = torch.minimum(ratio * advantage, ratio.clamp(0.8, 1.2) * advantage)
                loss = (
                    (values - values.detach() - advantage).square()
                    - surrogate
                    + 0.02 * (logits.exp() * logits).sum(1)
                )
                (loss.sum() / len(minibatch)).backward()
            torch.nn.utils.clip_grad_norm_(weights.values(), 1.0)
            optimizer.step()
    speed = batches * ENVS * ROLLOUT_STEPS / (time.perf_counter() - began)

    original = safetensors.torch.load_file(folder / "model.safetensors")
    expected = solitaire_gym.OnnxPolicy(folder / "model.onnx")(*(part.numpy() for part in inputs))
    np.testing.assert_allclose(forward(original, *inputs)[0].numpy(), expected, atol=1e-3)
    return speed


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--command", default="solitaire-gym")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--batches", type=int, default=6)
    parser.add_argument(
        "--chunk", type=int, default=256, help="the positions of one backward pass in PyTorch"
    )
    arguments = parser.parse_args()
    torch.set_num_threads(arguments.threads)
    settings = (
        f"ppo.envs={ENVS} ppo.rollout_steps={ROLLOUT_STEPS} ppo.minibatches={MINIBATCHES} ppo.learn_from=1"
    )
    settings += f" steps={arguments.batches * ENVS * ROLLOUT_STEPS}"
    settings += " report.validation_deals=0 report.evaluation_deals=1"
    with tempfile.TemporaryDirectory() as folder:
        for name in ("model.safetensors", "model.onnx"):
            export = ["export", "pretrained-board", "--game=tournament", "--out", Path(folder, name)]
            subprocess.run([arguments.command, *export], check=True, capture_output=True)
        train = ["train", "tournament", "--init=pretrained-board", f"--threads={arguments.threads}", "--json"]
        train += ["--out", Path(folder, "run"), *(f"--set={setting}" for setting in settings.split())]
        line = json.loads(subprocess.run([arguments.command, *train], check=True, capture_output=True).stdout)
        burn, pytorch = (
            line["steps"] / line["seconds"],
            pytorch_speed(Path(folder), arguments.batches, arguments.chunk),
        )
    print(f"Burn: {burn:.0f} steps a second; PyTorch: {pytorch:.0f}; ratio {burn / pytorch:.1f}")


if __name__ == "__main__":
    main()
