//! The command, as a user runs it.

use std::fs;
use std::io::Read;
use std::process::Command;

use serde_json::Value;
use solitaire_gym::Random;
use solitaire_gym::learn::{ConfigBuilder, Model};

use crate::desk::{Desk, TINY};
use crate::support::{assert_mentions, data};

#[test]
fn train_eval_export_and_replay_work_together() {
    let desk = Desk::new();
    let trained = desk.json(&format!("train Ten_Across --steps 2e3 {TINY}")).remove(0);
    assert_eq!((&trained["steps"], &trained["run"]), (&2048.into(), &"runs/ten-across".into()));
    desk.run("export runs/ten-across --out alone.safetensors");
    let results = desk.json("eval ten-across --agent random runs/ten-across --agent alone.safetensors --deals 20 --record games.jsonl");
    assert_eq!(
        [&results[0]["win_rate"], &results[1]["win_rate"]],
        [&trained["random_win_rate"], &trained["win_rate"]]
    );
    assert_eq!(results[1]["mean_moves"], results[2]["mean_moves"]);
    assert!(results[0].get("difference").is_none() && results[1]["difference"]["ci95"].is_array());

    let replays = desk.json("replay games.jsonl");
    let wins = |results: &[Value]| results.iter().map(|result| result["wins"].as_u64().unwrap()).sum::<u64>();
    assert_eq!(replays.iter().filter(|replay| replay["outcome"] == "won").count() as u64, wins(&results));
    for step in replays[0]["steps"].as_array().unwrap() {
        assert!(step["legal"].as_array().unwrap().contains(&step["move"]) && step["after"]["t"].is_array());
    }
    assert_mentions(&desk.run("replay games.jsonl"), &["line 60: ten-across, deal 19", "t9"]);
    assert_eq!(
        wins(&desk.json("eval ten-across --agent runs/ten-across --positions games.jsonl")),
        3 * wins(&results[1..2])
    );
    assert_mentions(
        &desk.outputs("eval ten-across-classic --agent alone.safetensors --deals 2", 0)[1],
        &["trained on other rules"],
    );
    desk.refuses(
        "eval tournament --agent alone.safetensors",
        &["alone.safetensors", "ten-across/features", "tournament/features"],
    );
}

#[test]
fn an_existing_run_is_never_overwritten() {
    let (desk, train) = (Desk::new(), format!("train tournament --steps 512 {TINY}"));
    let first = desk.json(&format!("{train} --resume"));
    let model = desk.read("runs/tournament/model.safetensors");
    desk.refuses(&format!("{train} --out runs/tournament --seed 1"), &["already holds a run"]);
    desk.refuses(&format!("{train} --out runs"), &["not empty"]);
    desk.refuses(&format!("{train} --resume --set ppo.clip=0.3"), &["ppo.clip was 0.2, and is now 0.3"]);
    assert_eq!(desk.json("train tournament --resume"), first);
    assert_eq!(desk.json(&format!("{train} --seed 1"))[0]["run"], "runs/tournament-2");

    let mut checkpoint = desk.read("runs/tournament/checkpoint.bin");
    *checkpoint.last_mut().unwrap() ^= 4;
    for damaged in [&checkpoint[..], &checkpoint[..5000], &model] {
        fs::write(desk.path("runs/tournament/checkpoint.bin"), damaged).unwrap();
        desk.refuses(&format!("{train} --out runs/tournament --resume"), &["checkpoint.bin"]);
    }
    fs::remove_file(desk.path("runs/tournament/checkpoint.bin")).unwrap();
    desk.refuses(&format!("{train} --out runs/tournament --resume"), &["would overwrite the model"]);
    assert!(desk.read("runs/tournament/model.safetensors") == model);
}

#[test]
fn bad_input_is_refused_and_loses_nothing() {
    let desk = Desk::new();
    fs::write(desk.path("notes.txt"), "mine").unwrap();
    fs::copy(data("records-v1.jsonl"), desk.path("games.jsonl")).unwrap();
    desk.refuses("train tournment", &["did you mean `tournament`"]);
    desk.refuses("train missing.toml", &["missing.toml"]);
    desk.refuses("train tournament --set ppo.gama=1", &["did you mean `ppo.gamma`"]);
    desk.refuses("train tournament --seconds 0", &["seconds must be from"]);
    desk.refuses("train tournament --init notes.txt", &["notes.txt", "not a model"]);
    desk.refuses("train tournament --out notes.txt/run", &["notes.txt/run"]);
    desk.refuses("eval tournament --agent gredy --record notes.txt", &["did you mean `greedy`"]);
    desk.refuses("eval tournament --agent random --rule refill_cells=false", &["refill_cells", "gather"]);
    desk.refuses("eval tournament --agent random --deals 0", &["at least one deal"]);
    desk.refuses("eval tournament --agent random --deals 1e15", &["limit"]);
    desk.refuses("eval tournament --agent random --first-deal 18446744073709551615", &["last deal number"]);
    desk.refuses(
        "eval tournament --agent random --positions games.jsonl",
        &["games.jsonl, line 1", "ten-across"],
    );
    desk.refuses("eval tournament --agent random --report no/page.html", &["no/page.html"]);
    desk.refuses("eval tournament --agent random --report a --record a", &["something else"]);
    desk.refuses("export pretrained --out model.onnx", &["--game"]);
    desk.refuses("export pretrained --game tournament --out notes.txt", &[".onnx or .safetensors"]);
    desk.refuses("solve tournament --budget 0", &["budget"]);
    if !cfg!(feature = "gpu") {
        desk.refuses("train tournament --device gpu", &["--features gpu"]);
    }
    assert_eq!((desk.read("notes.txt"), fs::read_dir(desk.path("")).unwrap().count()), (b"mine".to_vec(), 2));
}

#[test]
fn a_closed_pipe_ends_the_command_quietly() {
    let desk = Desk::new();
    desk.run("eval tournament --agent random --deals 500 --record games.jsonl");
    let mut child = desk.spawn("replay games.jsonl --boards");
    child.stdout.take().unwrap().read_exact(&mut [0; 10]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success() && output.stderr.is_empty());
}

/// `SOLITAIRE_GYM_KILLS` sets how often.
#[test]
fn a_run_that_is_killed_again_and_again_ends_like_an_unbroken_one() {
    let kills: u64 = std::env::var("SOLITAIRE_GYM_KILLS").map_or(8, |kills| kills.parse().unwrap());
    let train =
        format!("train ten-across --steps {} --set report.checkpoint_seconds=0.01 {TINY}", 8192 * kills);
    let (desk, mut random) = (Desk::new(), Random::new(0));
    desk.run(&format!("{train} --out whole"));
    for kill in 0..kills {
        let mut child = desk.spawn(&format!("{train} --out broken --resume"));
        let lines =
            |desk: &Desk| desk.read("broken/metrics.jsonl").split(|&byte| byte == b'\n').count() as u64;
        desk.wait_until(&mut child, |desk| lines(desk) > 12 * kill);
        std::thread::sleep(std::time::Duration::from_micros(random.below(30_000)));
        child.kill().unwrap();
        assert_ne!(child.wait().unwrap().code(), Some(1));
    }
    desk.run(&format!("{train} --out broken --resume"));
    assert!(desk.read("broken/model.safetensors") == desk.read("whole/model.safetensors"));
    let curve = |run: &str| -> Vec<_> {
        solitaire_gym::learn::Run::metrics(&desk.path(run))
            .unwrap()
            .iter()
            .map(|batch| (batch.steps, batch.figures["value_loss"]))
            .collect()
    };
    assert_eq!(curve("broken"), curve("whole"));
    // A resume leaves an emptied events file, but no draft.
    let files = |run: &str| {
        let files = fs::read_dir(desk.path(run)).unwrap().flatten();
        files
            .filter(|file| {
                !(file.file_name().to_string_lossy().starts_with("events")
                    && file.metadata().unwrap().len() == 0)
            })
            .count()
    };
    assert_eq!(files("broken"), files("whole"));
}

#[cfg(unix)]
#[test]
fn ctrl_c_keeps_a_checkpoint() {
    let desk = Desk::new();
    let interrupt = |arguments: &str, is_ready: &dyn Fn(&Desk) -> bool| {
        let mut child = desk.spawn(arguments);
        desk.wait_until(&mut child, is_ready);
        Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap();
        assert_eq!(child.wait().unwrap().code(), Some(130));
    };
    interrupt(
        &format!("train tournament --out run --steps 1e9 --set report.checkpoint_seconds=1e6 {TINY}"),
        &|desk| !desk.read("run/metrics.jsonl").is_empty(),
    );
    let saved = Model::load(&desk.path("run")).unwrap().info.steps;
    assert_eq!(solitaire_gym::learn::Run::metrics(&desk.path("run")).unwrap().last().unwrap().steps, saved);
}

/// A limit on file size fails writes just as a full disk does.
#[cfg(unix)]
#[test]
fn a_full_disk_keeps_the_last_good_model() {
    let desk = Desk::new();
    let train =
        format!("train tournament --out run --steps 1e9 --set report.checkpoint_seconds=0 {TINY} --resume");
    let mut child = desk.spawn(&train);
    desk.wait_until(&mut child, |desk| desk.path("run/model.safetensors").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    let script = format!("trap '' XFSZ; ulimit -f 200; exec \"$0\" {train}");
    let output = Command::new("sh")
        .args(["-c", &script, env!("CARGO_BIN_EXE_solitaire-gym")])
        .current_dir(desk.path(""))
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_mentions(&String::from_utf8_lossy(&output.stderr), &["run/", "File too large"]);
    desk.run("eval tournament --agent run --deals 2");
}

#[test]
fn every_game_has_a_pretrained_model_that_beats_greedy() {
    let desk = Desk::new();
    for (game, model) in solitaire_gym::GameSpec::names()
        .into_iter()
        .flat_map(|game| Model::BUILT_IN.map(|model| (game, model)))
    {
        let deals = if game == "tournament" { 200 } else { 2000 };
        let results =
            desk.json(&format!("eval {game} --agent greedy {model} --deals {deals} --first-deal 2147483648"));
        assert!(results[1]["wins"].as_u64() > results[0]["wins"].as_u64(), "{game}: {results:?}");
        desk.run(&format!("export {model} --game {game} --out model.safetensors"));
        assert!(desk.read("model.safetensors").len() < 2_000_000);
        let recipe =
            ConfigBuilder::game_or_file(&format!("configs/{model}/{game}.toml")).unwrap().build().unwrap();
        let info = Model::load(&desk.path("model.safetensors")).unwrap().info;
        assert_eq!((info.game.name(), info.architecture), (game, serde_json::json!(recipe.network)));
    }
    let tuned = desk
        .json(&format!("train tournament --init pretrained --steps 512 --set ppo.learning_rate=1e-6 {TINY} --set report.validation_deals=0"));
    assert!(tuned[0]["win_rate"].as_f64() > Some(0.25));
}

#[test]
fn solve_and_the_ceiling_agree() {
    let desk = Desk::new();
    let solved = desk.json("solve ten-across-no-refill --deals 200 --record solved.jsonl").remove(0);
    assert_eq!(desk.run("replay solved.jsonl --check").matches("won after").count(), solved["winnable"]);
    let results = desk.json("eval ten-across-no-refill --agent random search --deals 200 --ceiling");
    assert_eq!(
        (&results[1]["wins"], &results[1]["ceiling"]["share_won"]),
        (&solved["winnable"], &1.0.into())
    );
    assert!(
        results[0]["ceiling"]["share_won"].as_f64() < Some(1.0)
            && results[0]["ceiling"]["is_upper_bound"] == false
    );
    assert_mentions(&desk.run("eval tournament --agent greedy --deals 5 --ceiling"), &["upper bound"]);
}

#[test]
fn play_prints_plain_text_without_a_terminal() {
    let desk = Desk::new();
    assert_mentions(&desk.run("play ten-across-classic --deal 3"), &["deal 3", "##", "Legal moves: "]);
    let watched = desk.run("play tournament --deal 3 --agent pretrained");
    let played = desk.json("eval tournament --agent pretrained --first-deal 3 --deals 1").remove(0);
    assert_mentions(&watched, &[&format!("after {} moves", played["mean_moves"].as_f64().unwrap())]);
    assert!(!watched.contains('\u{1b}'));
}

#[test]
fn bench_prints_a_line_for_each_measurement() {
    let lines = Desk::new().json("bench tournament board envs=16 --duration 1");
    assert_eq!(
        (lines.len(), &lines[0]["name"]),
        (1, &"tournament env board envs=16 threads=1 assist=true".into())
    );
    assert!(lines[0]["steps_per_second"].is_u64());
    let share = Desk::new().json("bench tournament serial-share --threads 1")[0]["share"].as_f64().unwrap();
    assert!(0.0 < share && share < 1.0, "{share}");
}

#[cfg(target_arch = "x86_64")]
#[test]
fn bench_runs_on_older_instructions() {
    let lines = Desk::new().json("bench tournament inference --duration 1 --instructions SSE4");
    assert!(lines[0]["positions_per_second"].is_u64());
}

/// Needs a GPU, or Mesa's software Vulkan.
#[cfg(feature = "gpu")]
#[test]
fn the_gpu_agrees_with_the_cpu() {
    let desk = Desk::new();
    let evaluate = |agent: &str, device: &str| {
        desk.run(&format!(
            "eval tournament --agent {agent} --deals 20 --device {device} --record games.jsonl"
        ));
        desk.read("games.jsonl")
    };
    assert!(evaluate("pretrained", "gpu") == evaluate("pretrained", "cpu"));
    let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
        desk.run(&format!(
            "train tournament --init pretrained --steps 1024 {TINY} --set report.validation_deals=0 --out {device} --device {device}"
        ));
        Model::load(&desk.path(device))
            .unwrap()
            .weights
            .into_values()
            .flat_map(|weights| weights.values)
    });
    let largest_difference = on_cpu.zip(on_gpu).map(|(cpu, gpu)| (cpu - gpu).abs()).fold(0.0, f32::max);
    println!("the weights differ by at most {largest_difference}");
    assert!(largest_difference < 1e-3);
    assert!(evaluate("gpu", "cpu") == evaluate("gpu", "gpu"));

    // Short games, since software Vulkan takes long over the card graph's many small operations.
    let short = "--set ppo.learn_from=1 --set env.max_steps=6 --set report.validation_deals=0";
    let [on_cpu, on_gpu] = ["cpu", "gpu"].map(|device| {
        desk.run(&format!(
            "train tournament --init pretrained-board --steps 512 {TINY} {short} --out board-{device} --device {device}"
        ));
        solitaire_gym::learn::Run::metrics(&desk.path(&format!("board-{device}"))).unwrap().remove(0).figures
    });
    for figure in ["gradient_norm", "value_loss", "entropy"] {
        assert!(
            (on_gpu[figure] / on_cpu[figure] - 1.0).abs() < 1e-3,
            "{figure}: {on_gpu:?} against {on_cpu:?}"
        );
    }

    let train = format!(
        "train tournament --steps 4096 --set report.checkpoint_seconds=0 {TINY} --out moved --resume"
    );
    let mut child = desk.spawn(&train);
    desk.wait_until(&mut child, |desk| desk.path("moved/model.safetensors").exists());
    child.kill().and_then(|()| child.wait()).unwrap();
    assert_eq!(desk.json(&format!("{train} --device gpu"))[0]["steps"], 4096);
}

#[test]
fn a_run_on_positions_resumes_only_while_they_are_the_same() {
    let desk = Desk::new();
    desk.run("eval tournament --agent random --deals 5 --record starts.jsonl");
    let train = format!("train tournament --steps 1024 --set deals.positions=starts.jsonl {TINY} --resume");
    assert_eq!(desk.json(&train), desk.json(&train));
    desk.run("eval tournament --agent random --deals 4 --record starts.jsonl");
    desk.refuses(&train, &["deals.positions has changed"]);
}
