//! What a run keeps, and what its figures say.

use std::fs;
use std::ops::ControlFlow;

use serde_json::Value;
use solitaire_gym::Tournament;
use solitaire_gym::learn::{Algorithm, Model, Run};

use crate::desk::{Desk, TINY};
use crate::support::{assert_mentions, data};
use crate::training::{resumed, tiny, trainer};

fn load(desk: &Desk, name: &str) -> Model {
    Model::load(&desk.path(name)).unwrap()
}

#[test]
fn a_run_that_ruins_its_start_still_stands_for_it() {
    let desk = Desk::new();
    let ruin =
        "--set ppo.learning_rate=0.5 --set ppo.final_learning_rate=0.5 --set report.evaluation_deals=200";
    let train = format!("train tournament --init pretrained --steps 8192 {TINY} {ruin} --out run --resume");
    let [table, notes] = desk.outputs(&train, 0);
    assert_mentions(&notes, &["The last network was not the best", "the one that it started with"]);
    assert_mentions(&table, &["points against start", "+0.00"]);
    let pretrained = Model::pretrained(&"tournament".parse().unwrap()).unwrap();
    desk.run("export run --out exported.safetensors");
    assert!(load(&desk, "exported.safetensors").weights == pretrained.weights);
    assert_eq!(load(&desk, "run/last.safetensors").info.steps, pretrained.info.steps + 8192);
    let line = desk.json(&train).remove(0);
    assert_eq!((&line["model_steps"], &line["start_win_rate"]), (&0.into(), &line["win_rate"]));
}

#[test]
fn a_run_that_collapses_stands_for_its_best_network_even_after_a_stop() {
    let folder = tempfile::tempdir().unwrap();
    let config =
        tiny("tournament").set("ppo.envs", "256").set("steps", "5e5").set("report.validation_steps", "1e5");
    let config = config
        .set("report.validation_deals", "200")
        .set("ppo.shaping_fade", "0")
        .set("ppo.final_learning_rate", "0.003");
    let (mut run, mut learning) =
        (Run::create(folder.path(), &config.build().unwrap()).unwrap(), trainer::<Tournament>(&config));
    let mut at_best = (0.0, None);
    while learning.steps() < 450_000 {
        let sign = if learning.steps() < 250_000 { 1.0 } else { -1.0 };
        learning.collect_rewarding(|_, _, reward| sign * reward).unwrap();
        let mut metrics = learning.update().unwrap();
        metrics.validation_win_rate = learning.validate_if_due().unwrap();
        if let Some(rate) = metrics.validation_win_rate.filter(|&rate| rate >= at_best.0) {
            at_best = (rate, learning.model().ok());
        }
        run.log(&metrics).and_then(|()| run.save_if_due(&learning)).unwrap();
    }
    run.save(&learning).unwrap();
    let choice = run.choice().unwrap();
    assert!(choice.win_rate > 0.08 && choice.last_win_rate < 0.03, "{choice:?}");
    assert!(Model::load(folder.path()).ok() == at_best.1);
    drop(run);

    let mut run = Run::reopen(folder.path(), config).unwrap();
    let learning = resumed(&mut run, 2);
    run.save(&learning).unwrap();
    assert!(Model::load(&folder.path().join("best.safetensors")).ok() == at_best.1);
    assert_eq!(run.choice(), Some(choice));
}

#[test]
fn deals_that_a_lineage_trained_on_are_never_reported_as_unseen() {
    let desk = Desk::new();
    let train = |rest: &str| {
        desk.json(&format!("train tournament --steps 1024 {TINY} --set report.validation_deals=0 {rest}"))
            .remove(0)
    };
    assert_eq!(train("--out first --set deals.first=0 --set deals.count=50")["first_deal"], 50);
    desk.run("export first --out first.safetensors");
    assert_eq!(
        train("--out second --init first.safetensors --set deals.first=60 --set deals.count=5")["first_deal"],
        65
    );
    assert_eq!(train("--out third --init second")["first_deal"], 65);
    assert_eq!(train("--out pupil --imitate third --set imitation.games=8")["first_deal"], 65);
    assert_eq!(load(&desk, "third").info.steps, 3 * 1024);

    let eval = |rest: &str| -> Vec<[Value; 2]> {
        let lines = desk.json(&format!("eval tournament --agent random third {rest}"));
        lines.iter().map(|line| [line["first_deal"].clone(), line["trained_deals"].clone()]).collect()
    };
    assert_eq!(eval("--deals 10"), [[50, 0], [50, 0]]);
    assert_eq!(eval("--deals 11"), [[65, 0], [65, 0]]);
    assert_eq!(eval("--deals 30 --first-deal 40"), [[40, 0], [40, 15]]);
    assert_mentions(
        &desk.run("eval tournament --agent third --deals 9 --first-deal 0"),
        &["trained on", "9 of these"],
    );

    // The same cards, in records that do not give their numbers.
    desk.run("eval tournament --agent random --deals 7 --record numbered.jsonl");
    let text = String::from_utf8(desk.read("numbered.jsonl")).unwrap().replace("\"deal\":", "\"mine\":");
    fs::write(desk.path("bare.jsonl"), text).unwrap();
    assert_eq!(train("--out listed --set deals.positions=bare.jsonl")["first_deal"], 7);
    assert_eq!(desk.json("eval tournament --agent listed --positions bare.jsonl")[0]["trained_deals"], 7);
}

#[test]
fn a_stored_run_without_a_lineage_gets_it_from_its_config() {
    let desk = Desk::new();
    fs::copy(data("run-v1/model.safetensors"), desk.path("model.safetensors")).unwrap();
    let config = fs::read_to_string(data("run-v1/config.toml")).unwrap();
    fs::write(desk.path("config.toml"), config.replace("[deals]", "[deals]\nfirst = 0\ncount = 50")).unwrap();
    assert_eq!(desk.json("eval tournament --agent . --deals 5")[0]["first_deal"], 50);
}

#[test]
fn a_model_plays_under_its_own_settings_unless_told_otherwise() {
    let desk = Desk::new();
    desk.run(&format!(
        "train ten-across --steps 512 {TINY} --set env.assist=false --set env.max_steps=77 --out plain"
    ));
    let settings = |rest: &str| -> Vec<_> {
        let lines = desk.json(&format!("eval ten-across --deals 5 --agent {rest}"));
        let read = |line: &Value| {
            (
                line["assist"] == true,
                line["max_steps"].as_u64().unwrap(),
                line["difference"]["same_settings"].as_bool(),
            )
        };
        lines.iter().map(read).collect()
    };
    assert_eq!(settings("random plain"), [(false, 77, None), (false, 77, Some(true))]);
    assert_eq!(
        settings("plain pretrained greedy"),
        [(false, 77, None), (true, 500, Some(false)), (true, 500, Some(false))]
    );
    assert_eq!(
        settings("plain pretrained --assist --max-steps 90"),
        [(true, 90, None), (true, 90, Some(true))]
    );
    assert_mentions(&desk.run("eval ten-across --deals 5 --agent plain"), &["assist off, at most 77 steps:"]);
    assert_mentions(
        &desk.run("eval ten-across --deals 5 --agent plain pretrained"),
        &["settings differ", "assist off", "assist on"],
    );

    let played = desk.json("eval ten-across --agent plain --deals 1")[0]["mean_moves"].as_f64().unwrap();
    assert_mentions(&desk.run("play ten-across --deal 0 --agent plain"), &[&format!("after {played} moves")]);
    let further = desk.json(&format!("train ten-across --init plain --steps 512 {TINY}")).remove(0);
    assert_eq!((&further["assist"], &further["max_steps"]), (&false.into(), &77.into()));
}

#[test]
fn a_resumed_run_has_the_threads_that_are_asked_for_and_the_same_games() {
    let desk = Desk::new();
    let config = tiny("tournament").set("ppo.envs", "64");
    let games = |state: Value| -> Vec<Value> {
        state["workers"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|worker| worker["envs"]["lanes"].as_array().unwrap().clone())
            .collect()
    };
    for (name, flag, threads) in [
        ("more", "--threads 4", "4 threads"),
        ("fewer", "--threads 1", "1 thread "),
        ("same", "", "3 threads"),
    ] {
        let mut run = Run::create(&desk.path(name), &config.build().unwrap()).unwrap();
        let mut first = resumed(&mut run, 3);
        run.train(&mut first, |_, _| ControlFlow::Break(())).unwrap_err();
        let second = resumed(&mut run, 4);
        assert_eq!(second.actors.threads(), 4);
        assert!(games(serde_json::json!(second.snapshot())) == games(serde_json::json!(first.snapshot())));
        drop(run);
        assert_mentions(
            &desk.outputs(&format!("train tournament --out {name} --resume {flag}"), 0)[1],
            &[threads],
        );
    }
    assert_mentions(
        &desk.outputs(
            &format!("train tournament --steps 1 {}", TINY.replace("--threads 2", "--threads 9")),
            0,
        )[1],
        &["on 2 threads"],
    );
}
