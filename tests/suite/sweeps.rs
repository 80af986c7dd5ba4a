//! `sweep`, and making a run longer.

use std::fs;
use std::ops::ControlFlow;

use serde_json::{Value, json};
use solitaire_gym::learn::experiment::{PlannedRun, Sweep, SweepEvent, SweepOptions, TrainOptions, sweep};
use solitaire_gym::learn::{ConfigBuilder, Model, Run};
use solitaire_gym::{Error, Tournament};

use crate::comparisons::copy_released_run;
use crate::desk::{Desk, TINY};
use crate::support::{assert_mentions, message};
use crate::training::{resumed, tiny, trainer};

fn model(desk: &Desk, run: &str) -> Model {
    Model::load(&desk.path(run)).unwrap()
}

fn runs_in(desk: &Desk, folder: &str) -> Vec<String> {
    let folders = fs::read_dir(desk.path(folder)).into_iter().flatten().flatten();
    let runs = folders.filter(|entry| Run::exists(&entry.path()));
    let mut names: Vec<_> = runs.map(|entry| entry.file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_sweep_trains_each_run_once_as_train_would() {
    let desk = Desk::new();
    let sweep = |rest: &str| format!("sweep ten-across --steps 1024 {TINY} --out sweep {rest}");
    let groups =
        desk.json(&sweep("--vary PPO.Entropy=1e-1,0.02, --seeds 2 --seed 7 --report sweep/page.html"));
    let names = [
        "ppo.entropy=0.02,seed=7",
        "ppo.entropy=0.02,seed=8",
        "ppo.entropy=0.1,seed=7",
        "ppo.entropy=0.1,seed=8",
    ];
    assert_eq!(runs_in(&desk, "sweep"), names);
    assert_eq!(
        [&groups[0]["settings"], &groups[1]["settings"]],
        [&json!({"ppo.entropy": 0.1}), &json!({"ppo.entropy": 0.02})]
    );
    assert_eq!(groups[1]["difference"]["verdict"], "cannot tell with 2 seeds");
    assert!(groups == desk.json("compare sweep") && desk.path("sweep/page.html").exists());

    let alone = TINY.replace("--threads 2", "--threads 1");
    desk.run(&format!("train ten-across --steps 1024 {alone} --set ppo.entropy=0.02 --seed 8 --out alone"));
    assert!(model(&desk, "alone") == model(&desk, "sweep/ppo.entropy=0.02,seed=8"));
    let played = desk.json("eval ten-across --agent alone --split validation --deals 20");
    assert_eq!(groups[1]["win_rates"][1], played[0]["win_rate"]);

    let logs = || names.map(|name| desk.read(&format!("sweep/{name}/metrics.jsonl")));
    let before = logs();
    for (rest, left) in [
        ("--vary ppo.entropy=0.10,0.02 --seeds 2", "0 of 4"),
        ("--vary ppo.entropy=0.1,0.02,0 --seeds 3", "5 of 9"),
        ("--vary ppo.clip=0.2,0.1 --vary ppo.entropy=0.1 --seeds 1", "1 of 2"),
    ] {
        assert_mentions(&desk.outputs(&sweep(&format!("{rest} --seed 7")), 0)[1], &[left]);
    }
    assert!(runs_in(&desk, "sweep").len() == 10 && logs() == before);
    desk.refuses(
        &sweep("--vary ppo.entropy=0.1 --seed 7 --set ppo.gamma=0.9"),
        &["ppo.entropy=0.1,seed=7 holds a run with another config", "ppo.gamma was 0.995, and is now 0.9"],
    );
}

#[test]
fn a_bad_sweep_is_refused_before_anything_is_made() {
    let desk = Desk::new();
    fs::write(desk.path("notes.txt"), "mine").unwrap();
    for (rest, said) in [
        ("--vary ppo.entrpy=0,1", "did you mean `ppo.entropy`"),
        (
            "--vary ppo.clip=0.1,0.2 --vary ppo.entropy=0.1,-1",
            "with ppo.clip=0.1 ppo.entropy=-1: ppo.entropy must be",
        ),
        ("--vary ppo.entropy=0.1,1e-1", "give the same config"),
        ("--vary imitation.games=8,16", "give the same config"),
        ("--vary ppo.entropy=", "no values"),
        ("--vary ppo.clip=0.1 --vary ppo.clip=0.2", "varied twice"),
        ("--vary seed=1,2", "number of seeds"),
        ("--vary imitation.teacher=greedy,gredy", "did you mean `greedy`"),
        ("--vary deals.positions=\"a,b.jsonl\"", "a,b.jsonl"),
        ("--vary init=pretrained,notes.txt", "not a model"),
        ("--vary game=tournament,ten-across", "cannot be compared"),
        ("--seeds 0", "at least one seed"),
        ("--seeds 1e12", "the limit is 10000"),
        ("--seed 9223372036854775807", "seed must be"),
        ("--threads-per-run 0", "threads must be"),
    ] {
        desk.refuses(&format!("sweep tournament --steps 512 {TINY} --out sweep {rest}"), &[said]);
    }
    assert_eq!(fs::read_dir(desk.path("")).unwrap().count(), 1);

    fs::create_dir_all(desk.path("sweep/seed=1/mine")).unwrap();
    desk.refuses(&format!("sweep tournament --steps 512 {TINY} --out sweep"), &["seed=1 is not empty"]);
    desk.refuses(
        &format!("sweep tournament --steps 512 {TINY} --out new --report no/page.html"),
        &["no/page.html"],
    );
    assert!(runs_in(&desk, "sweep").is_empty() && runs_in(&desk, "new").is_empty());
}

#[cfg(unix)]
#[test]
fn a_sweep_that_is_stopped_and_killed_ends_like_an_unbroken_one() {
    let desk = Desk::new();
    let sweep =
        format!("sweep ten-across --steps 16384 --seeds 3 --set report.checkpoint_seconds=0.02 {TINY}");
    let whole = desk.json(&format!("{} --out whole", sweep.replace("--threads 2", "--threads 1")));
    for (signal, run, lines) in [("INT", 0, 3), ("KILL", 1, 10), ("KILL", 2, 5)] {
        let mut child = desk.spawn(&format!("{sweep} --out broken"));
        let log = format!("broken/seed={run}/metrics.jsonl");
        desk.wait_until(&mut child, |desk| desk.read(&log).split(|&byte| byte == b'\n').count() > lines);
        let kill = format!("kill -{signal} {}", child.id());
        std::process::Command::new("sh").args(["-c", &kill]).output().unwrap();
        assert_ne!(child.wait().unwrap().code(), Some(1));
    }
    assert_eq!(desk.json(&format!("{sweep} --out broken"))[0]["win_rates"], whole[0]["win_rates"]);
    for run in runs_in(&desk, "whole") {
        assert!(model(&desk, &format!("whole/{run}")) == model(&desk, &format!("broken/{run}")));
        assert_eq!(Run::metrics(&desk.path(&format!("broken/{run}"))).unwrap().len(), 32);
    }
}

#[test]
fn a_run_that_diverges_counts_as_winning_nothing_and_stops_no_other() {
    let desk = Desk::new();
    let mut unstable = Model::pretrained(&"ten-across".parse().unwrap()).unwrap();
    unstable.weights.get_mut("value.weight").unwrap().values.fill(1e30);
    unstable.save(&desk.path("Unstable.safetensors")).unwrap();
    let sweep = format!(
        "sweep ten-across --steps 512 {TINY} --vary init=pretrained,Unstable.safetensors --seeds 2 --out sweep"
    );
    let [table, notes] = desk.outputs(&format!("{sweep} --report page.html"), 0);
    assert_mentions(&notes, &["init=unstable.safetensors-", "seed=1 diverged", "not finite"]);
    assert_mentions(&table, &["2 (2 diverged)", "0: diverged", "worse"]);
    assert_mentions(&desk.outputs(&sweep, 0)[1], &["0 of 4"]);
    let groups = desk.json("compare sweep");
    assert_eq!((&groups[1]["win_rates"], &groups[1]["diverged"]), (&json!([0.0, 0.0]), &json!([0, 1])));
    assert!(groups[0]["win_rate"].as_f64() > Some(0.9));
}

#[test]
fn a_planned_run_trains_to_the_same_weights_anywhere() {
    let base =
        tiny("tournament").set("env.observation", "board").set("steps", "512").set("env.max_steps", "10");
    let plan = Sweep::new(base, 2).vary("network.rounds", [1, 2]);
    let (here, there) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let options = SweepOptions { threads: Some(4), ..SweepOptions::default() };
    let stop = |event: SweepEvent| match event {
        SweepEvent::Progress { .. } => Err(Error::invalid("enough")),
        _ => Ok(()),
    };
    assert_eq!(message(sweep(&plan, here.path(), &options, stop)), "enough");
    sweep(&plan, here.path(), &options, |_| Ok(())).unwrap();
    for run in plan.plan().unwrap() {
        let run: PlannedRun = serde_json::from_str(&json!(run).to_string()).unwrap();
        let [ours, theirs] = [&here, &there].map(|folder| folder.path().join(&run.name));
        run.train(&theirs, &TrainOptions::default(), |_| ControlFlow::Continue(())).unwrap();
        assert!(Model::load(&ours).unwrap() == Model::load(&theirs).unwrap());
    }
}

/// The card graph draws some weights as it is built.
#[test]
fn a_network_built_on_another_thread_does_not_disturb_a_seed() {
    let config = tiny("tournament").set("env.observation", "board");
    let (first, checked) = (trainer::<Tournament>(&config).model().unwrap(), config.build().unwrap());
    std::thread::scope(|scope| {
        let seeded =
            scope.spawn(|| (0..10).all(|_| trainer::<Tournament>(&config).model().unwrap() == first));
        while !seeded.is_finished() {
            checked.check().unwrap();
        }
        assert!(seeded.join().unwrap());
    });
}

#[test]
fn any_value_gives_a_folder_name_of_its_own() {
    let long = "x".repeat(300);
    let values =
        ["a/same.jsonl", "b/same.jsonl", "a/Same.jsonl", "../<é>:?.jsonl", &long, &format!("{long}y")];
    let plan =
        Sweep::new(ConfigBuilder::game("tournament"), 1).vary("deals.positions", values).plan().unwrap();
    let names: std::collections::HashSet<_> = plan.iter().map(|run| run.name.to_lowercase()).collect();
    let is_plain =
        |name: &String| name.len() < 100 && name.is_ascii() && !name.contains(['/', '<', ':', '?']);
    assert!(names.len() == values.len() && names.iter().all(is_plain), "{names:?}");
}

#[test]
fn a_short_run_is_validated_at_each_tenth() {
    let desk = Desk::new();
    let validated = |name: &str, rest: &str| -> Vec<u64> {
        desk.run(&format!("train tournament --steps 20480 {TINY} --out {name} {rest}"));
        let metrics = Run::metrics(&desk.path(name)).unwrap();
        metrics.iter().filter_map(|batch| batch.validation_win_rate.and(Some(batch.steps))).collect()
    };
    assert!(validated("short", "").into_iter().eq((1..=10).map(|tenth| 2048 * tenth)));
    assert_eq!(validated("often", "--set report.validation_steps=1024").len(), 20);
}

#[test]
fn an_extended_run_keeps_its_history_and_takes_the_schedules_of_its_new_length() {
    let desk = Desk::new();
    let train = |rest: &str| format!("train ten-across {TINY} {rest}");
    desk.run(&train("--steps 8192 --out long"));
    desk.run(&train("--steps 2048 --out run"));
    let history = desk.read("run/metrics.jsonl");
    desk.refuses(&train("--steps 1024 --out run --resume"), &["cannot shorten a run of 2048 steps"]);
    desk.refuses(&train("--steps 8192 --out run --resume --seed 1"), &["seed was 0, and is now 1"]);
    assert_eq!(desk.json("train ten-across --steps 8192 --out run --resume")[0]["steps"], 8192);
    assert_eq!(desk.json("train ten-across --out run --resume")[0]["steps"], 8192);

    assert!(desk.read("run/metrics.jsonl").starts_with(&history));
    let [extended, long] = ["run", "long"].map(|name| {
        let metrics = Run::metrics(&desk.path(name)).unwrap();
        assert!(metrics.is_sorted_by(|a, b| a.steps + 512 == b.steps && a.seconds < b.seconds));
        metrics.iter().map(|batch| batch.figures["learning_rate"]).collect::<Vec<_>>()
    });
    assert!(extended[4..] == long[4..] && extended[3] < extended[4]);
    assert_eq!(desk.json("compare long run")[1]["settings"], json!({"extended_from": "2048 steps"}));

    let seconds = Run::metrics(&desk.path("run")).unwrap()[15].seconds;
    desk.refuses(
        &format!("train ten-across --seconds {} --out run --resume", seconds / 2.0),
        &["cannot shorten"],
    );
    let timed =
        desk.json(&format!("train ten-across --seconds {} --out run --resume", seconds + 0.01)).remove(0);
    assert!(timed["steps"].as_u64() > Some(8192));
}

#[test]
fn an_extension_that_is_killed_ends_like_an_unbroken_one() {
    let desk = Desk::new();
    let train = |steps: u32, out: &str| {
        format!(
            "train ten-across {TINY} --set report.checkpoint_seconds=0.02 --steps {steps} --out {out} --resume"
        )
    };
    for out in ["whole", "broken"] {
        desk.run(&train(2048, out));
    }
    let whole = desk.json(&train(16384, "whole")).remove(0);
    for lines in [5, 18] {
        let mut child = desk.spawn(&train(16384, "broken"));
        desk.wait_until(&mut child, |desk| {
            desk.read("broken/metrics.jsonl").split(|&byte| byte == b'\n').count() > lines
        });
        child.kill().and_then(|()| child.wait()).unwrap();
    }
    assert_eq!(desk.json("train ten-across --out broken --resume")[0]["model_steps"], whole["model_steps"]);
    let result: Value = serde_json::from_slice(&desk.read("broken/result.json")).unwrap();
    assert!(
        model(&desk, "whole") == model(&desk, "broken") && result["extended_from"] == json!(["2048 steps"])
    );
}

#[test]
fn a_run_of_the_first_release_is_extended_and_ends_no_worse_than_it_stood() {
    let desk = Desk::new();
    copy_released_run(&desk, "old");
    let stood = model(&desk, "old");
    let longer = ConfigBuilder::game("tournament").set("steps", "2.1e6");
    let mut run = Run::reopen(&desk.path("old"), longer).unwrap();
    let mut learning = resumed(&mut run, 1);
    // It learns to lose.
    while !learning.is_finished() {
        learning.collect_rewarding(|_, _, reward| -reward).unwrap();
        let metrics = learning.update().unwrap();
        run.log(&metrics).and_then(|()| run.save(&learning)).unwrap();
        assert!(model(&desk, "old").weights == stood.weights);
    }
    let result = run.result(&learning).unwrap();
    assert_eq!((result.network.summary().wins, result.choice.unwrap().steps), (38, stood.info.steps));
    assert!(model(&desk, "old/last.safetensors").info.steps > 2_100_000);
}
