"""Equal arrays give equal results, and writing into a result changes nothing else."""

import itertools

import numpy as np
import pytest
from conftest import run
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.vector import AutoresetMode
from solitaire_gym import OnnxPolicy, SolitaireEnv, SolitaireVectorEnv, evaluate


def packed(array):
    records = np.zeros(array.shape, [("pad", np.uint8), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def unaligned(array):
    return np.frombuffer(b"\0" + array.tobytes(), array.dtype, offset=1).reshape(array.shape)


LAYOUTS = {
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "packed": packed,
    "unaligned": unaligned,
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "fortran": np.asfortranarray,
}
each_layout = pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)


def twins(**keywords):
    pair = [SolitaireVectorEnv("ten-across", 9, on_illegal="raise", **keywords) for _ in range(2)]
    for envs in pair:
        envs.reset(seed=0)
    return pair


def legal(envs, random):
    masks = envs.action_masks()
    return (random.random(masks.shape) + masks).argmax(axis=1)


def arrays_in(result):
    if isinstance(result, np.ndarray) and result.dtype != object:
        yield result
    elif result is not None:
        for part in result.values() if isinstance(result, dict) else result:
            yield from arrays_in(part)


@each_layout
@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.int16])
def test_actions(layout, dtype):
    (ours, plain), random = twins(), np.random.default_rng(0)
    for _ in range(5):
        actions = legal(plain, random)
        assert data_equivalence(ours.step(layout(actions.astype(dtype))), plain.step(actions), exact=True)


def test_broadcast_and_huge_actions():
    ours, plain = twins()
    for envs in (ours, plain):
        envs.reset(options={"deal": 3})
    action = plain.action_masks()[0].argmax()
    assert data_equivalence(ours.step(np.broadcast_to(action, 9)), plain.step([action] * 9), exact=True)
    with pytest.raises(ValueError, match=f"environment 0: action {2**63 + 5} is outside"):
        ours.step(np.full(9, 2**63 + 5, np.uint64))


@each_layout
def test_seeds_and_reset_masks(layout):
    ours, plain = twins()
    seeds, rows = np.arange(9, dtype=np.uint64) + np.uint64(2**63), np.arange(9) % 4 == 1
    expected = plain.reset(seed=seeds.tolist(), options={"reset_mask": rows})
    loose_rows = (rows * np.uint8(2)).view(np.bool_)
    assert data_equivalence(
        ours.reset(seed=layout(seeds), options={"reset_mask": layout(loose_rows)}), expected, exact=True
    )


@pytest.mark.parametrize("seed", [np.uint64(2**63), np.array(2**63, np.uint64)])
def test_one_seed(seed):
    for env in (SolitaireEnv(), twins()[0]):
        assert data_equivalence(env.reset(seed=seed), env.reset(seed=2**63), exact=True)


@each_layout
def test_a_policys_answers(layout):
    def scores(observations, masks):
        return np.sin(observations[:, : masks.shape[1]] + np.arange(masks.shape[1])).astype(np.float32)

    def actions(observations, masks):
        return np.where(masks, scores(observations, masks), -2).argmax(axis=1).astype(np.uint64)

    expected = evaluate(scores, "tournament", 40)
    assert evaluate(lambda *inputs: layout(scores(*inputs)), "tournament", 40) == expected
    assert evaluate(lambda *inputs: layout(actions(*inputs)), "tournament", 40) == expected


def test_an_exports_inputs(tmp_path):
    run("export", "pretrained", "--game", "ten-across", "--out", tmp_path / "model.onnx")
    policy, (observations, info) = OnnxPolicy(tmp_path / "model.onnx"), twins()[0].reset(seed=0)
    masks = info["action_mask"]
    expected = policy(observations, masks)
    for layout, types in itertools.product(LAYOUTS.values(), [(np.uint8, np.int8), (np.float32, np.bool_)]):
        logits = policy(layout(observations.astype(types[0])), layout(masks.astype(types[1])))
        np.testing.assert_array_equal(logits, expected)
    with pytest.raises(ValueError, match="observations must be whole numbers"):
        policy(observations / 255, masks)


@pytest.mark.parametrize("mode", AutoresetMode)
@pytest.mark.parametrize("copies", [True, False])
def test_writing_into_a_result_changes_nothing_else(mode, copies):
    (ours, plain), random = twins(autoreset_mode=mode, copy=copies, max_steps=3), np.random.default_rng(0)
    for step in range(12):
        actions = legal(plain, random)
        resets = step % 4 == 3 and mode is AutoresetMode.DISABLED
        result, expected = (envs.reset() if resets else envs.step(actions) for envs in (ours, plain))
        assert data_equivalence(result, expected, exact=True)
        masks = expected[-1]["action_mask"]
        arrays = [*arrays_in(result), ours.action_masks()]
        assert not any(np.shares_memory(*pair) for pair in itertools.combinations(arrays, 2))
        for array in arrays:
            array[...] = array == 0
        np.testing.assert_array_equal(ours.action_masks(), masks)
