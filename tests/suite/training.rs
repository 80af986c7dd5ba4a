//! The trainer, run folders and model files.

use std::fs;
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use solitaire_gym::agents::{Agent, Policy};
use solitaire_gym::burn::module::{Module, Param};
use solitaire_gym::burn::tensor::{Device, Tensor};
use solitaire_gym::env::Deals;
use solitaire_gym::eval::{EvalConfig, evaluate};
use solitaire_gym::games::tournament::Rules;
use solitaire_gym::learn::{AnyNetwork, Batch, ConfigBuilder, Metrics, Model, Network, Output, Run, Trainer};
use solitaire_gym::ndarray::s;
use solitaire_gym::{BatchEnv, Error, Game, Random, Solitaire, TenAcross, Tournament};

use crate::support::{assert_mentions, data, message};

/// Eight batches of 512 steps.
pub fn tiny(game: &str) -> ConfigBuilder {
    let settings = [
        ("steps", "4096"),
        ("ppo.envs", "32"),
        ("ppo.rollout_steps", "16"),
        ("report.validation_deals", "8"),
        ("report.evaluation_deals", "8"),
    ];
    settings.iter().fold(ConfigBuilder::game(game), |config, (key, value)| config.set(key, value))
}

pub fn trainer<G: Solitaire>(config: &ConfigBuilder) -> Trainer<G, AnyNetwork> {
    Trainer::new(&config.build().unwrap(), 2, &Device::flex()).unwrap()
}

pub fn finish<G: Solitaire, N: Network>(trainer: &mut Trainer<G, N>) -> Vec<Metrics> {
    std::iter::from_fn(|| {
        (!trainer.is_finished()).then(|| trainer.collect().and_then(|()| trainer.update()).unwrap())
    })
    .collect()
}

fn trained<G: Solitaire>(config: &ConfigBuilder) -> Model {
    let mut trainer = trainer::<G>(config);
    finish(&mut trainer);
    trainer.model().unwrap()
}

pub fn resumed(run: &mut Run, threads: usize) -> Trainer<Tournament, AnyNetwork> {
    let mut trainer = Trainer::of(run.learner(threads, &Device::flex()).unwrap()).unwrap();
    run.restore(&mut trainer).unwrap();
    trainer
}

fn logged_steps(folder: &Path) -> Vec<u64> {
    Run::metrics(folder).unwrap().iter().map(|metrics| metrics.steps).collect()
}

#[test]
fn a_short_run_learns_tournament() {
    let mut trainer = trainer::<Tournament>(&ConfigBuilder::game("tournament").set("steps", "600000"));
    finish(&mut trainer);
    let summary = evaluate(
        &trainer.agent(),
        &Deals::<Tournament>::validation(Rules::STANDARD, 500),
        &EvalConfig::default(),
    )
    .unwrap()
    .summary();
    assert!(summary.win_rate > 0.15, "{summary:?}");
}

#[test]
fn the_first_minibatchs_probability_ratio_is_one() {
    for encoding in ["features", "board"] {
        let config = tiny("ten-across")
            .set("ppo.minibatches", "1")
            .set("ppo.epochs", "1")
            .set("env.observation", encoding);
        for metrics in finish(&mut trainer::<TenAcross>(&config)) {
            assert!(
                metrics.figures["kl"].abs() < 1e-7
                    && metrics.figures["clip_fraction"] == 0.0
                    && metrics.figures["entropy"] > 0.5,
                "{metrics:?}"
            );
        }
    }
}

/// Gives every move the same logit, and every position its one parameter as the value.
#[derive(Module, Debug)]
struct Flat {
    value: Param<Tensor<1>>,
}

use solitaire_gym::burn;

impl Network for Flat {
    fn forward(&self, batch: &Batch, _: &Device) -> Output {
        Output {
            logits: self.value.val().expand([batch.actions().len()]) * 1.0,
            values: self.value.val().expand([batch.positions()]) * 1.0,
        }
    }

    fn architecture(&self) -> serde_json::Value {
        serde_json::json!({"name": "flat"})
    }
}

fn flat(value: f32) -> Flat {
    Flat { value: Param::from_data([value], &Device::flex()) }
}

#[test]
fn a_truncated_game_keeps_its_value_and_a_lost_one_does_not() {
    let value_loss = |max_steps: &str| {
        let frozen = tiny("tournament-two-deals")
            .set("ppo.learning_rate", "0")
            .set("ppo.gamma", "1")
            .set("env.reward", "sparse");
        let config = frozen.set("env.max_steps", max_steps).build().unwrap();
        finish(&mut Trainer::<Tournament, _>::with_network(&config, 1, flat(3.0)).unwrap())[0].figures["value_loss"]
    };
    assert_eq!(value_loss("2"), 0.0);
    assert!(value_loss("500") > 0.5);
}

#[test]
fn a_network_of_the_users_own_is_saved_and_loaded() {
    let config = tiny("tournament").build().unwrap();
    let mut trainer = Trainer::<Tournament, _>::with_network(&config, 2, flat(3.0)).unwrap();
    finish(&mut trainer);
    let model = Model::from_safetensors(&trainer.model().unwrap().to_safetensors().unwrap()).unwrap();
    let value = |network: &Flat| network.value.val().into_scalar::<f32>();
    assert!(value(trainer.network()) < 3.0);
    assert_eq!(value(&model.load_into(flat(0.0)).unwrap()), value(trainer.network()));
    assert_mentions(&message(model.to_onnx()), &["`flat`", "not built in"]);

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("flat.safetensors");
    model.save(&path).unwrap();
    let from = |init: &str| {
        Trainer::<Tournament, _>::with_network(
            &tiny("tournament").set("init", init).build().unwrap(),
            1,
            flat(0.0),
        )
    };
    assert_eq!(value(from(path.to_str().unwrap()).unwrap().network()), value(trainer.network()));
    assert_mentions(&message(from("pretrained")), &["pretrained", "no place for the weights"]);
}

#[test]
fn the_seed_fixes_the_weights() {
    let bytes = |seed: &str| {
        trained::<TenAcross>(&tiny("ten-across-classic").set("seed", seed)).to_safetensors().unwrap()
    };
    assert!(bytes("1") == bytes("1") && bytes("1") != bytes("2"));
}

#[test]
fn a_stopped_run_resumes_to_the_same_weights_and_log() {
    let config = tiny("tournament").set("deals.restart", "0.5").set("env.max_steps", "20");
    let [adam, muon] =
        ["adam", "muon"].map(|name| stopped_and_resumed(config.clone().set("optimizer", name)));
    assert!(adam != muon);
}

fn stopped_and_resumed(config: ConfigBuilder) -> Model {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Run::create(folder.path(), &config.build().unwrap()).unwrap();
    let mut first = trainer::<Tournament>(&config);
    let stop_early = |_: &Trainer<_, _>, metrics: &Metrics| {
        if metrics.steps == 1536 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    };
    assert!(matches!(run.train(&mut first, stop_early), Err(Error::Interrupted)));
    // A batch that is logged but not saved, as when the process is killed.
    first.collect().unwrap();
    run.log(&first.update().unwrap()).unwrap();
    assert_mentions(&message(Run::reopen(folder.path(), config.clone())), &["another process"]);
    drop(run);

    assert_mentions(&message(Run::create(folder.path(), first.config())), &["already holds a run"]);
    assert_mentions(
        &message(Run::reopen(folder.path(), config.clone().set("seed", "5"))),
        &["seed was 0, and is now 5"],
    );
    let mut run = Run::reopen(folder.path(), ConfigBuilder::game("tournament")).unwrap();
    let mut second = resumed(&mut run, 3);
    assert_eq!(second.steps(), 1536);
    run.train(&mut second, |_, _| ControlFlow::Continue(())).unwrap();
    let model = Model::load(folder.path()).unwrap();
    assert!(model == trained::<Tournament>(&config));
    assert!(logged_steps(folder.path()).into_iter().eq((1..=8).map(|batch| batch * 512)));
    model
}

#[test]
fn restarted_games_begin_later_and_do_not_count_in_the_logs() {
    let [(early, all_games), (late, first_games)] = ["0", "0.8"].map(|restart| {
        let config = tiny("tournament").set("deals.restart", restart).set("ppo.rollout_steps", "2000");
        let (mut trainer, unseen) = (trainer::<Tournament>(&config), AtomicU64::new(0));
        let count = |before: &Tournament, _: &Tournament, reward| {
            unseen.fetch_add(before.unseen_cards().into(), Ordering::Relaxed);
            reward
        };
        trainer.collect_rewarding(count).unwrap();
        (unseen.into_inner(), trainer.update().unwrap().games)
    });
    assert!(late < early * 2 / 3, "{late} unseen cards against {early}");
    assert!(first_games < all_games * 2 / 3, "{first_games} games against {all_games}");
}

#[test]
fn a_run_that_diverges_keeps_its_last_good_model() {
    let (folder, config) = (tempfile::tempdir().unwrap(), tiny("tournament"));
    let (mut run, mut trainer) =
        (Run::create(folder.path(), &config.build().unwrap()).unwrap(), trainer::<Tournament>(&config));
    run.save(&trainer).unwrap();
    trainer.collect_rewarding(|_, _, _| f32::NAN).unwrap();
    assert_mentions(&message(trainer.update()), &["diverged"]);
    assert!(Model::load(folder.path()).unwrap() == trainer.model().unwrap());
}

#[test]
fn a_run_can_start_from_a_model() {
    let folder = tempfile::tempdir().unwrap();
    let (path, model) = (
        folder.path().join("Start.safetensors"),
        trained::<Tournament>(&tiny("tournament").set("network.width", "24")),
    );
    model.save(&path).unwrap();
    let from_it = |game: &str| tiny(game).set("init", path.to_str().unwrap());
    assert!(
        trainer::<Tournament>(&from_it("tournament-two-deals")).model().unwrap().weights == model.weights
    );
    assert_mentions(
        &message(from_it("tournament").set("network.width", "32").build()),
        &["network.width", "Start.safetensors"],
    );
    let other_game =
        Trainer::<TenAcross, _>::new(&from_it("ten-across").build().unwrap(), 1, &Device::flex());
    assert_mentions(&message(other_game), &["tournament/features", "ten-across/features"]);
}

#[test]
fn a_positions_logits_do_not_depend_on_its_batch_or_on_withheld_moves() {
    for name in Model::BUILT_IN {
        let model = Model::open(Path::new(name), &"ten-across".parse().unwrap()).unwrap();
        let policy = model.policy::<TenAcross>(&Device::flex()).unwrap();
        let batch =
            BatchEnv::<TenAcross>::new(model.info.game.rules::<TenAcross>().unwrap(), model.info.env, 300)
                .unwrap()
                .buffers();
        let all = policy.logits(batch.observations.view(), batch.masks.view()).unwrap();
        for row in 0..300 {
            let mut mask = batch.masks.slice(s![row..=row, ..]).to_owned();
            let kept = mask.iter().position(|&legal| legal == 1).unwrap();
            mask.slice_mut(s![.., kept + 1 + row % 9..]).fill(0);
            assert_eq!(
                policy.logits(batch.observations.slice(s![row..=row, ..]), mask.view()).unwrap()[[0, kept]],
                all[[row, kept]]
            );
        }
    }
}

#[test]
fn a_damaged_model_is_refused() {
    let bytes =
        trained::<Tournament>(&tiny("tournament").set("network.width", "2").set("network.hidden", "2"))
            .to_safetensors()
            .unwrap();
    let (intact, mut random) = (Model::from_safetensors(&bytes).unwrap(), Random::new(0));
    for place in (0..1500).chain((1500..bytes.len()).step_by(97)) {
        assert!(Model::from_safetensors(&bytes[..place]).is_err());
        let mut flipped = bytes.clone();
        flipped[place] ^= 1 << random.below(8);
        assert!(Model::from_safetensors(&flipped).ok().is_none_or(|model| model == intact), "byte {place}");
    }
    let edited = |from: &str, to: &str| {
        let (place, mut edited) =
            (bytes.windows(from.len()).position(|window| window == from.as_bytes()).unwrap(), bytes.clone());
        edited[place..][..to.len()].copy_from_slice(to.as_bytes());
        message(Model::from_safetensors(&edited))
    };
    assert_mentions(
        &edited("encoding_version\":\"1", "encoding_version\":\"9"),
        &["tournament/features, version 9"],
    );
    assert_mentions(&edited("format_version\":\"1", "format_version\":\"9"), &["format version 9"]);
}

fn wins(agent: &impl Agent<Tournament>) -> u64 {
    evaluate(agent, &Deals::validation(Rules::STANDARD, 300), &EvalConfig::default()).unwrap().summary().wins
}

#[test]
fn stored_files_of_version_1_still_open() {
    let folder = tempfile::tempdir().unwrap();
    for file in fs::read_dir(data("run-v1")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), folder.path().join(file.file_name())).unwrap();
    }
    // Its skill shows that the encoding still means what it did.
    let model = Model::load(folder.path()).unwrap();
    assert!(
        wins(&solitaire_gym::agents::PolicyAgent::new(model.policy::<Tournament>(&Device::flex()).unwrap()))
            > 60
    );
    let mut run = Run::reopen(folder.path(), ConfigBuilder::game("tournament")).unwrap();
    let mut trainer = resumed(&mut run, 1);
    assert!(trainer.model().unwrap() == model);
    assert_eq!(run.result(&trainer).unwrap().steps, model.info.steps);
    trainer.collect().unwrap();
    assert!(trainer.update().unwrap().figures["explained_variance"] > 0.0);
}
