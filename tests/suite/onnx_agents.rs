//! Our exports as agents, and the names of agents. `tests/python/test_onnx.py` has the files of other writers.

use std::fs;
use std::path::Path;

use serde_json::Value;
use solitaire_gym::agents::Policy;
use solitaire_gym::burn::tensor::Device;
use solitaire_gym::learn::network::seeded;
use solitaire_gym::learn::{ConfigBuilder, Model, NetworkConfig, OnnxPolicy};
use solitaire_gym::ndarray::{Array2, s};
use solitaire_gym::{Encoding, GameSpec, Random, Solitaire, TenAcross, Tournament, each_game, with_game};

use crate::desk::{Desk, TINY};
use crate::support::{assert_mentions, data, episodes, message};

/// Real positions, of which every third has only some of its legal actions in the mask.
fn positions<G: Solitaire>(game: &GameSpec, encoding: Encoding) -> (Array2<u8>, Array2<i8>) {
    let mut episodes = episodes::<G>(game.rules::<G>().unwrap(), 4);
    episodes.retain(|episode| !episode.is_over());
    let episodes: Vec<_> = episodes.iter().step_by(episodes.len().div_ceil(100)).collect();
    let bytes = episodes.iter().flat_map(|episode| episode.observation_in(encoding).to_vec()).collect();
    let mut masks = Array2::zeros((episodes.len(), G::ACTIONS));
    for (row, episode) in episodes.iter().enumerate() {
        let allowed = episode.legal_actions().iter().step_by(if row % 3 == 0 { 2 } else { 1 });
        allowed.for_each(|action| masks[[row, action]] = 1);
    }
    (Array2::from_shape_vec((episodes.len(), G::spec(encoding).size()), bytes).unwrap(), masks)
}

#[track_caller]
fn assert_equals_burn<G: Solitaire>(file: &Path, model: &Model) {
    let ours = OnnxPolicy::open::<G>(file, &model.info.game).unwrap();
    let (observations, masks) = positions::<G>(&model.info.game, ours.encoding());
    let burn = model.policy::<G>(&Device::flex()).unwrap();
    let (expected_logits, expected_values) = burn.predict(observations.view(), masks.view()).unwrap();
    let (logits, values) = ours.assess(observations.view(), masks.view()).unwrap();
    let values = values.unwrap();
    assert_eq!((logits.dim(), values.len()), (masks.dim(), masks.nrows()));
    for (ours, burns) in logits.iter().zip(&expected_logits).chain(values.iter().zip(&expected_values)) {
        assert!(
            (ours - burns).abs() < 1e-4,
            "{} on {}: {ours}, not {burns}",
            model.info.architecture,
            model.info.game
        );
    }
    // To the last bit, whatever else is in the batch.
    for rows in [s![0..1, ..], s![5..8, ..], s![11.., ..]] {
        assert_eq!(ours.logits(observations.slice(rows), masks.slice(rows)).unwrap(), logits.slice(rows));
    }
}

#[test]
fn the_exports_of_the_built_in_models_equal_burn() {
    let desk = Desk::new();
    for game in GameSpec::names().into_iter().map(|name| name.parse::<GameSpec>().unwrap()) {
        for name in Model::BUILT_IN {
            let model = Model::open(Path::new(name), &game).unwrap();
            model.save(&desk.path("model.onnx")).unwrap();
            with_game!(game, G => {
                assert_equals_burn::<G>(&desk.path("model.onnx"), &model);
                let policy = OnnxPolicy::open::<G>(&desk.path("model.onnx"), &game).unwrap();
                assert_eq!(policy.info().model.as_ref(), Some(&model.info));
            });
        }
    }
}

#[test]
fn the_exports_of_other_sizes_equal_burn() {
    fn check<G: Solitaire>(architecture: &Value) {
        let (desk, game) = (Desk::new(), G::VARIANTS[0].0.parse().unwrap());
        let mut info = Model::open(Path::new("pretrained-board"), &game).unwrap().info;
        info.architecture = architecture.clone();
        let (config, spec) = (NetworkConfig::of(architecture).unwrap(), info.spec().unwrap());
        let network = seeded(3, &Device::flex(), |device| config.build(&spec, device).unwrap());
        let model = Model::new(&network, info).unwrap();
        model.save(&desk.path("model.onnx")).unwrap();
        assert_equals_burn::<G>(&desk.path("model.onnx"), &model);
    }
    for architecture in [
        serde_json::json!({"name": "move-scorer", "width": 24, "hidden": 5}),
        serde_json::json!({"name": "card-graph", "width": 48, "rounds": 2, "heads": 2}),
    ] {
        each_game!(G => check::<G>(&architecture));
    }
}

#[test]
fn an_export_of_the_first_release_still_plays() {
    let model = Model::load(&data("run-v1")).unwrap();
    with_game!(model.info.game, G => assert_equals_burn::<G>(&data("model-v1.onnx"), &model));
}

/// What tells one set of games from another.
fn outcome(line: &Value) -> [&Value; 4] {
    ["wins", "mean_moves", "mean_cards_built", "first_deal"].map(|key| line.get(key).unwrap())
}

#[test]
fn an_export_plays_the_same_games_as_its_model() {
    let desk = Desk::new();
    for name in Model::BUILT_IN {
        desk.run(&format!("export {name} --game tournament --out Model.ONNX"));
        let lines = desk.json(&format!("eval tournament --deals 12 --threads 2 --agent {name} Model.ONNX"));
        assert_eq!(outcome(&lines[0]), outcome(&lines[1]));
        assert!(lines[1]["wins"].as_u64().unwrap() > 3);
    }
}

#[test]
fn an_export_keeps_its_settings_and_its_training_deals() {
    let desk = Desk::new();
    let settings = "--set env.assist=false --set env.max_steps=60 --set deals.first=0 --set deals.count=30";
    desk.run(&format!("train ten-across --steps 1000 --out run {settings} {TINY}"));
    desk.run("export run --out model.onnx");
    let line = &desk.json("eval ten-across --deals 5 --agent model.onnx")[0];
    assert_eq!(
        [&line["assist"], &line["max_steps"], &line["first_deal"]],
        [&false.into(), &60.into(), &Value::from(30)]
    );

    desk.run(&format!("train ten-across --imitate model.onnx --steps 500 --out pupil {TINY}"));
    assert_eq!(Model::load(&desk.path("pupil")).unwrap().info.trained_on.first_unseen(0, 5), 30);
}

#[test]
fn an_export_looks_ahead() {
    let desk = Desk::new();
    desk.run("export pretrained --game tournament --out model.onnx");
    let lines = desk
        .json("eval tournament --deals 20 --lookahead-budget 3000 --agent model.onnx model.onnx+lookahead");
    let figure = |line: usize, key: &str| lines[line][key].as_f64().unwrap();
    assert!(figure(1, "wins") > figure(0, "wins"), "{lines:?}");
    assert!(figure(1, "network_positions") > figure(0, "network_positions"));
}

#[test]
fn an_export_teaches_and_a_changed_one_ends_the_resume() {
    let desk = Desk::new();
    desk.run("export pretrained --game tournament --out model.onnx");
    let train =
        format!("train tournament --imitate model.onnx --steps 60000 --set imitation.games=32 {TINY}");
    desk.run(&format!("{train} --out pupil"));
    let lines = desk.json("eval tournament --deals 300 --agent random pupil");
    assert!(lines[1]["wins"].as_u64().unwrap() > 15 + lines[0]["wins"].as_u64().unwrap(), "{lines:?}");

    fs::remove_file(desk.path("pupil/result.json")).unwrap();
    desk.run("export pretrained --game tournament-two-deals --out model.onnx");
    desk.refuses(&format!("{train} --out pupil --resume"), &["changed"]);
}

#[test]
fn an_export_is_refused_where_it_does_not_fit() {
    let desk = Desk::new();
    desk.run("export pretrained --game tournament --out model.onnx");
    let before = desk.read("model.onnx");
    desk.refuses(
        "eval ten-across --agent model.onnx",
        &["model.onnx", "tournament/features", "ten-across/board"],
    );
    desk.refuses("train tournament --init model.onnx", &["model.onnx", ".safetensors"]);
    for output in ["--record", "--report"] {
        desk.refuses(
            &format!("eval tournament --deals 1 --agent model.onnx+lookahead {output} model.onnx"),
            &["something else"],
        );
    }
    assert_eq!(desk.read("model.onnx"), before);
}

#[test]
fn a_damaged_file_is_an_error_that_names_it() {
    let (desk, game) = (Desk::new(), "ten-across".parse().unwrap());
    let (path, model) = (desk.path("model.onnx"), Model::pretrained(&game).unwrap());
    let whole = model.to_onnx().unwrap();
    let open = |bytes: &[u8]| {
        fs::write(&path, bytes).unwrap();
        OnnxPolicy::open::<TenAcross>(&path, &game)
    };
    let others = [b"<html>Not found</html>".to_vec(), model.to_safetensors().unwrap()];
    let cuts = [0, 1, 20, 1000, whole.len() / 2, whole.len() - 1].map(|length| whole[..length].to_vec());
    for bytes in others.iter().chain(&cuts) {
        assert_mentions(&message(open(bytes)), &["model.onnx", "damaged"]);
    }

    // The operators come before the weights.
    let (mut random, mut refused) = (Random::new(2), 0);
    for _ in 0..150 {
        let mut bytes = whole.clone();
        bytes[random.below(5000) as usize] ^= 1 << random.below(8);
        if let Err(error) = open(&bytes) {
            assert_mentions(&error.to_string(), &["model.onnx"]);
            refused += 1;
        }
    }
    assert!(refused > 100, "{refused}");

    fs::File::create(&path).unwrap().set_len(2 << 30).unwrap();
    assert_mentions(
        &message(OnnxPolicy::open::<TenAcross>(&path, &game)),
        &["model.onnx", "limit of 1024 MB"],
    );
}

#[test]
fn lookahead_is_read_as_people_type_it() {
    use solitaire_gym::learn::{AgentOptions, open_agent};

    let (desk, game) = (Desk::new(), "tournament".parse().unwrap());
    let open = |name: &str| open_agent::<Tournament>(name, &game, &AgentOptions::default());
    let looks_ahead = |name: &str| open(name).unwrap().agent.is_lookahead();
    assert!(["pretrained+lookahead", " Pretrained + LookAhead "].into_iter().all(looks_ahead));
    assert!(!looks_ahead(" pretrained "));
    for (name, parts) in [
        ("greedy+lookahead", &["only a network", "`greedy`"][..]),
        ("pretrained+lookahed", &["`lookahed`", "did you mean `lookahead`"]),
        ("pretrained+beam", &["unknown suffix `beam`", "lookahead"]),
        ("pretrained+", &["unknown suffix"]),
        ("pretraind+lookahead", &["did you mean `pretrained`"]),
        ("pretrained+lookahead+lookahead", &["already looks ahead"]),
        ("+lookahead", &["needs a network"]),
        ("missing.onnx+lookahead", &["`missing.onnx`", "no such"]),
    ] {
        assert_mentions(&message(open(name)), parts);
    }

    let run = |name: &str| {
        fs::create_dir(desk.path(name)).unwrap();
        fs::write(
            desk.path(name).join("model.safetensors"),
            Model::pretrained(&game).unwrap().to_safetensors().unwrap(),
        )
        .unwrap();
        desk.path(name).display().to_string()
    };
    let folder = run("a+lookahead");
    assert!(!looks_ahead(&folder) && looks_ahead(&format!("{folder}+lookahead")));
    let other = run("a");
    assert_mentions(&message(open(&folder)), &["could be that path", "a+lookahead/`", "a +lookahead`"]);
    assert!(!looks_ahead(&format!("{folder}/")) && looks_ahead(&format!("{other} +lookahead")));
}

#[test]
fn sampling_leaves_a_lookahead_as_it_is_and_says_so() {
    let desk = Desk::new();
    let eval = "eval ten-across-classic --deals 4 --lookahead-budget 300 --agent pretrained+lookahead";
    assert_eq!(outcome(&desk.json(eval)[0]), outcome(&desk.json(&format!("{eval} --sample"))[0]));
    assert_mentions(&desk.outputs(&format!("{eval} --sample"), 0)[1], &["--sample does not apply"]);
    assert_eq!(desk.outputs(eval, 0)[1], "");
}

#[test]
fn a_teachers_path_is_resolved_with_its_suffix() {
    let desk = Desk::new();
    fs::create_dir(desk.path("configs")).unwrap();
    let teacher = |name: &str| {
        let path = desk.path("configs/pupil.toml");
        fs::write(&path, format!("game = 'tournament'\nimitation.teacher = '{name}'")).unwrap();
        ConfigBuilder::file(&path).unwrap().build().unwrap().imitation.unwrap().teacher
    };
    assert_eq!(teacher("Pretrained+Lookahead"), "pretrained+lookahead");
    assert_eq!(Path::new(&teacher("Model.onnx+lookahead")), desk.path("configs/Model.onnx+lookahead"));

    // A bare folder's name on the command line is stored as a whole path, so the run resumes from anywhere.
    desk.run(&format!("train ten-across --steps 500 --out First {TINY}"));
    let settings = "--set imitation.lookahead_budget=10 --set imitation.games=2";
    desk.run(&format!("train ten-across --imitate First+lookahead --steps 50 --out pupil {settings} {TINY}"));
    assert_mentions(&String::from_utf8(desk.read("pupil/config.toml")).unwrap(), &["/First+lookahead"]);
}

#[test]
fn a_model_with_more_metadata_opens_but_one_with_changed_metadata_does_not() {
    let model = Model::pretrained(&"ten-across".parse().unwrap()).unwrap();
    let bytes = model.to_safetensors().unwrap();
    let with_entry = |key: &str, value: &str| {
        let mut metadata =
            safetensors::SafeTensors::read_metadata(&bytes).unwrap().1.metadata().clone().unwrap();
        metadata.insert(key.into(), value.into());
        let tensors = safetensors::SafeTensors::deserialize(&bytes).unwrap().tensors();
        Model::from_safetensors(&safetensors::serialize(tensors, Some(metadata)).unwrap())
    };
    assert_eq!(with_entry("author", "me").unwrap(), model);
    assert_mentions(&message(with_entry("steps", "7")), &["checksum", "`crc32` to `none`"]);
}
