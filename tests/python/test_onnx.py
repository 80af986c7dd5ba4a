"""ONNX files of any writer as agents, and how widely our own run. The reference is onnxruntime."""

import json
import os
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
import safetensors
import safetensors.numpy
from conftest import COMMAND, ROOT, TINY, run, run_json
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.tools.onnx_model_utils import make_dim_param_fixed
from solitaire_gym import OnnxPolicy, SolitaireEnv, SolitaireVectorEnv, evaluate, load_policy

GAME, DEALS = "ten-across-classic", 30
SIZES = {
    name: SolitaireEnv(GAME, observation=name).observation_space.shape[0] for name in ("features", "board")
}
SIZE, ACTIONS = SIZES["board"], int(SolitaireEnv(GAME).action_space.n)


def weights(size, columns):
    """Small whole numbers, so that every runtime gives exactly the same sums."""
    return np.random.default_rng(columns).integers(-3, 4, (size, columns)).astype(np.float32)


def linear_model(
    size=SIZE, actions=ACTIONS, batch="batch", element=TensorProto.UINT8, mask=None, values=None
):
    """Scores that are the observation times a matrix, and perhaps a second output with `values` columns."""
    inputs = [helper.make_tensor_value_info("bytes", element, [batch, size])]
    nodes = [
        helper.make_node("Cast", ["bytes"], ["floats"], to=TensorProto.FLOAT),
        helper.make_node("MatMul", ["floats", "matrix"], ["scores" if mask is None else "unmasked"]),
    ]
    constants = {"matrix": weights(size, actions)}
    outputs = [helper.make_tensor_value_info("scores", TensorProto.FLOAT, [batch, actions])]
    if mask is not None:
        inputs.append(helper.make_tensor_value_info("legal", mask, [batch, actions]))
        constants["lowest"] = np.float32(-np.inf)
        nodes.append(helper.make_node("Cast", ["legal"], ["is_legal"], to=TensorProto.BOOL))
        nodes.append(helper.make_node("Where", ["is_legal", "unmasked", "lowest"], ["scores"]))
    if values is not None:
        constants["value_matrix"] = weights(size, values) / 1024
        nodes.append(helper.make_node("MatMul", ["floats", "value_matrix"], ["worth"]))
        outputs.append(helper.make_tensor_value_info("worth", TensorProto.FLOAT, [batch, values]))
    initializers = [numpy_helper.from_array(np.asarray(array), name) for name, array in constants.items()]
    graph = helper.make_graph(nodes, "policy", inputs, outputs, initializers)
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])


def assert_plays_by_the_matrix(path, observation="board"):
    matrix = weights(SIZES[observation], ACTIONS)
    expected = evaluate(lambda observations, _: observations @ matrix, GAME, DEALS, observation=observation)
    (line,) = run_json("eval", GAME, f"--deals={DEALS}", "--agent", path)
    assert (line["wins"], line["mean_moves"]) == (expected.wins, expected.mean_moves)


def refusal(*arguments):
    done = subprocess.run([COMMAND, "eval", GAME, "--deals=1", *arguments], capture_output=True, text=True)
    assert done.returncode == 1 and "panicked" not in done.stderr, done.stderr
    return done.stderr


NUMBERS = [
    "UINT8",
    "INT8",
    "UINT16",
    "INT16",
    "INT32",
    "UINT32",
    "INT64",
    "UINT64",
    "FLOAT16",
    "BFLOAT16",
    "FLOAT",
    "DOUBLE",
]


@pytest.mark.parametrize(
    "keywords",
    [
        *({"element": getattr(TensorProto, name), "mask": getattr(TensorProto, name)} for name in NUMBERS),
        {"mask": TensorProto.BOOL},
        {"batch": 1},
        {"batch": 7, "mask": TensorProto.BOOL, "values": 1},
        {"batch": None},
    ],
    ids=str,
)
def test_any_signature_of_the_contract_plays(tmp_path, keywords):
    onnx.save(linear_model(**keywords), tmp_path / "model.onnx")
    assert_plays_by_the_matrix(tmp_path / "model.onnx")


def test_the_size_or_the_metadata_tells_the_encoding(tmp_path):
    path, model = tmp_path / "model.onnx", linear_model(SIZES["features"])
    onnx.save(model, path)
    assert_plays_by_the_matrix(path, "features")

    model.graph.input[0].type.tensor_type.shape.dim[1].dim_param = "size"
    onnx.save(model, path)
    assert "does not tell its encoding" in refusal("--agent", path)
    helper.set_model_props(
        model, {"encoding": "ten-across/features", "encoding_version": "1", "game": "mine"}
    )
    onnx.save(model, path)
    assert_plays_by_the_matrix(path, "features")


def test_weights_in_another_file_are_read_and_never_replaced(tmp_path):
    path, data = tmp_path / "model.onnx", tmp_path / "model.onnx.data"
    onnx.save(linear_model(), path, save_as_external_data=True, location=data.name)
    assert_plays_by_the_matrix(path)
    assert "something else" in refusal("--agent", path, "--record", data)

    data.write_bytes(data.read_bytes()[:-4])
    assert "model.onnx.data ends before the weights `matrix`" in refusal("--agent", path)
    data.rename(tmp_path / "moved")
    assert f"keeps its weights in another file: {data}" in refusal("--agent", path)

    model = onnx.load(path, load_external_data=False)
    model.graph.initializer[0].external_data[0].value = "../moved"
    (tmp_path / "inner").mkdir()
    (tmp_path / "inner/model.onnx").write_bytes(model.SerializeToString())
    assert "no file within the model's folder" in refusal("--agent", tmp_path / "inner/model.onnx")


def ending_in(operator, domain="", **attributes):
    model = linear_model()
    model.graph.node[-1].output[0] = "before"
    model.graph.node.append(helper.make_node(operator, ["before"], ["scores"], domain=domain, **attributes))
    return model


def with_input_shape(shape):
    model = linear_model()
    model.graph.input[0].CopyFrom(helper.make_tensor_value_info("bytes", TensorProto.UINT8, shape))
    return model


def with_third_input():
    model = linear_model(mask=TensorProto.BOOL)
    model.graph.input.append(helper.make_tensor_value_info("state", TensorProto.FLOAT, [1, 8]))
    return model


WRONG = {
    "observation": (linear_model(size=50), ["`bytes`", "rows of 50", f"{SIZE} for ten-across/board"]),
    "image": (with_input_shape(["batch", 3, 8, 8]), ["`bytes`", "[any, 3, 8, 8]", "[batch, size]"]),
    "mask": (linear_model(actions=9, mask=TensorProto.BOOL), ["`legal`", "rows of 9", f"rows of {ACTIONS}"]),
    "inputs": (with_third_input(), ["3 inputs", "state"]),
    "batch": (linear_model(batch=10**9), ["fixed batch of 1000000000", "limit"]),
    "scores": (linear_model(actions=9, batch=2), ["`scores`", f"[2, {ACTIONS}], not [2, 9]"]),
    "actions": (ending_in("ArgMax", axis=1, keepdims=0), ["`scores`", "a score for each action"]),
    "value": (linear_model(values=3, batch=2), ["`worth`", "the value", "not [2, 3]"]),
    "operator": (ending_in("Hardmax"), ["Hardmax", "not supported"]),
    "custom operator": (ending_in("Shuffle", "org.example"), ["org.example", "Shuffle"]),
    "not a number": (ending_in("Acos"), ["NaN"]),
}


@pytest.mark.parametrize("fault", WRONG)
def test_a_model_outside_the_contract_gets_a_message_that_names_the_fault(tmp_path, fault):
    model, parts = WRONG[fault]
    onnx.save(model, tmp_path / "mine.onnx")
    message = refusal("--agent", tmp_path / "mine.onnx")
    assert all(part in message for part in ["mine.onnx", *parts]), message


def test_only_a_model_with_a_value_looks_ahead_but_any_teaches(tmp_path):
    onnx.save(linear_model(), tmp_path / "scores.onnx")
    onnx.save(linear_model(values=1), tmp_path / "both.onnx")
    message = refusal("--agent", tmp_path / "scores.onnx+lookahead")
    assert "scores.onnx" in message and "needs a value" in message
    plain, ahead = run_json(
        "eval",
        GAME,
        "--deals=3",
        "--lookahead-budget=500",
        "--agent",
        *(tmp_path / f"both.onnx{suffix}" for suffix in ("", "+lookahead")),
    )
    assert ahead["network_positions"] > plain["network_positions"]
    train = ["train", GAME, "--steps=500", "--imitate", tmp_path / "scores.onnx", "--out", tmp_path / "run"]
    assert run_json(*train, *TINY)[-1]["steps"] >= 500


@pytest.fixture(
    params=[(name, game) for name in ("pretrained", "pretrained-board") for game in ("tournament", GAME)],
    ids=str,
)
def export(request, tmp_path):
    name, game = request.param
    run("export", name, "--game", game, "--out", tmp_path / "model.onnx")
    return tmp_path / "model.onnx", game


def test_an_export_casts_its_bytes_first_and_has_static_shapes_at_a_fixed_batch(export, tmp_path):
    path, game = export
    model = onnx.load(path)
    readers = [node for node in model.graph.node if {"observation", "action_mask"} & set(node.input)]
    assert [(node.op_type, node.attribute[0].i) for node in readers] == [("Cast", TensorProto.FLOAT)] * 2
    assert "NonZero" not in {node.op_type for node in model.graph.node}

    make_dim_param_fixed(model.graph, "batch", 5)
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(tmp_path / "fixed.onnx")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    folded = onnx.load(tmp_path / "fixed.onnx")
    del folded.graph.value_info[:]
    graph = onnx.shape_inference.infer_shapes(folded, strict_mode=True).graph
    types = {value.name: value.type.tensor_type for value in [*graph.value_info, *graph.output]}
    for name in (name for node in graph.node for name in node.output):
        assert types[name].HasField("shape") and all(axis.dim_value for axis in types[name].shape.dim), name

    dynamic, fixed = run_json("eval", game, "--deals=5", "--agent", path, tmp_path / "fixed.onnx")
    assert dynamic["mean_moves"] == fixed["mean_moves"]


@pytest.mark.skipif("NODE_PATH" not in os.environ, reason="needs a NODE_PATH that has onnxruntime-web")
@pytest.mark.parametrize("name", ["pretrained", "pretrained-board"])
@pytest.mark.parametrize("game", ["tournament", GAME])
def test_an_export_runs_in_onnxruntime_web(tmp_path, name, game):
    run("export", name, "--game", game, "--out", tmp_path / "model.onnx")
    policy = load_policy(name, game)
    envs = SolitaireVectorEnv(game, 8, observation=policy.observation)
    envs.reset(seed=0)
    for _ in range(40):
        observations, *_, info = envs.step(envs.agent_action("greedy"))
    inputs = json.dumps({"observation": observations.tolist(), "action_mask": info["action_mask"].tolist()})
    output = run(ROOT / "tests/web/logits.cjs", tmp_path / "model.onnx", program="node", input=inputs)
    for theirs, ours in zip(json.loads(output), policy(observations, info["action_mask"]), strict=True):
        np.testing.assert_allclose(theirs, ours.flatten(), atol=1e-3)


@pytest.mark.parametrize("released", [False, True])
def test_onnx_policy_takes_one_observation_and_the_booleans_of_action_masks(tmp_path, released):
    path = ROOT / "tests/data/model-v1.onnx" if released else tmp_path / "model.onnx"
    if not released:
        run("export", "pretrained", "--game", "tournament", "--out", path)
    policy, env = OnnxPolicy(path), SolitaireEnv("tournament")
    observation, info = env.reset(seed=0)
    (expected,) = policy(observation[None], info["action_mask"][None])
    assert env.action_masks().dtype == bool
    np.testing.assert_array_equal(policy(observation, env.action_masks()), expected, strict=True)
    np.testing.assert_array_equal(policy(observation.tolist(), env.action_masks().tolist()), expected)
    np.testing.assert_array_equal(expected > -1e9, env.action_masks())
    for inputs in [(observation[1:], env.action_masks()), (observation[None], env.action_masks())]:
        with pytest.raises(ValueError, match=r"tournament/features needs observations of \d+ bytes"):
            policy(*inputs)


def test_a_model_of_either_format_takes_more_metadata(tmp_path):
    plain, added = tmp_path / "plain.safetensors", tmp_path / "added.safetensors"
    run("export", "pretrained", "--game", GAME, "--out", plain)
    with safetensors.safe_open(plain, "numpy") as file:
        metadata = {**file.metadata(), "author": "Zoë", "notes": "x" * 2**21}
    safetensors.numpy.save_file(safetensors.numpy.load_file(plain), added, metadata)
    run("export", added, "--out", tmp_path / "model.onnx")
    model = onnx.load(tmp_path / "model.onnx")
    model.metadata_props.add(key="author", value="Zoë")
    onnx.save(model, tmp_path / "model.onnx")
    lines = run_json("eval", GAME, f"--deals={DEALS}", "--agent", plain, added, tmp_path / "model.onnx")
    assert len({line["mean_moves"] for line in lines}) == 1
