//! Intervals over seeds and deals, `compare`, and the curves of its report.

use std::fs;

use serde_json::{Value, json};
use solitaire_gym::eval::Tally;
use solitaire_gym::learn::experiment::SeedResults;
use solitaire_gym::stats::wilson_interval;
use solitaire_gym::{Outcome, Random};

use crate::desk::{Desk, TINY};
use crate::support::{assert_mentions, data};

fn tally(wins: impl Iterator<Item = bool>) -> Tally {
    let mut tally = Tally::default();
    wins.for_each(|is_won| tally.add(if is_won { Outcome::Won } else { Outcome::Lost }, 0, 0));
    tally
}

/// A tally of 1,000 deals for each seed, which has a skill. Most of a deal's difficulty is the same for all.
fn patterned(skills: &[u64]) -> Vec<Tally> {
    let seed = |(seed, &skill): (u64, &u64)| {
        tally((0..1000).map(|deal| deal * 37 % 101 + deal * (seed + 3) * (skill + 11) % 29 < skill))
    };
    (0..).zip(skills).map(seed).collect()
}

fn results(tallies: &[Tally]) -> SeedResults {
    SeedResults::new(tallies).unwrap()
}

#[track_caller]
fn assert_near(ours: [f64; 2], theirs: [f64; 2]) {
    assert!((0..2).all(|end| (ours[end] - theirs[end]).abs() < 1e-8), "{ours:?} against {theirs:?}");
}

/// The figures are from SciPy 1.17, by the formulas of `tests/python/test_seed_intervals.py`.
#[test]
fn the_intervals_are_those_of_scipy() {
    let (first, second) = (results(&patterned(&[55, 58, 61])), results(&patterned(&[60, 66, 63, 69, 62])));
    assert_eq!(first.win_rates(), [0.409, 0.438, 0.468]);
    assert_near(first.mean().ci95, [0.3601631644757729, 0.5166689724931095]);
    assert_near(second.mean().ci95, [0.4461651640685559, 0.5454528645563739]);
    assert_near(second.difference_from(&first).unwrap().ci95, [-0.0015533087724700495, 0.11646575170801363]);
    assert_near(results(&patterned(&[55])).mean().ci95, [0.3789324249556991, 0.43976404508867195]);
}

#[test]
fn without_seed_noise_the_intervals_are_those_of_eval() {
    let [first, second] = <[Tally; 2]>::try_from(patterned(&[50, 60])).unwrap();
    for seeds in [1, 4] {
        let [ours, theirs] = [&second, &first].map(|tally| results(&vec![tally.clone(); seeds]));
        let (mean, difference) = (ours.mean(), ours.difference_from(&theirs).unwrap());
        assert_near(mean.ci95, second.summary().ci95);
        assert_near(difference.ci95, second.difference_from(&first).ci95);
        assert_eq!([mean.covers_seeds, difference.covers_seeds], [seeds > 1; 2]);
    }
    let flawless = tally((0..500).map(|_| true));
    assert_near(results(&vec![flawless.clone(); 3]).mean().ci95, wilson_interval(500, 500));
    assert!(SeedResults::new(&[]).is_err() && SeedResults::new(&[flawless, first]).is_err());
}

/// A world in which the truth is known.
struct World {
    name: &'static str,
    /// The two configs' true shares of lost games.
    losses: [f64; 2],
    /// The standard deviation of the logarithm of a seed's share.
    seed_spreads: [f64; 2],
    /// The chance that a seed meets a deal's own difficulty, and not a random one.
    shared: f32,
}

impl World {
    const DEALS: usize = 500;

    fn play(&self, seeds: usize, random: &mut Random) -> [SeedResults; 2] {
        let first: Vec<f32> = (0..Self::DEALS).map(|_| random.fraction()).collect();
        // The second config finds some other deals hard.
        let second = first.iter().map(|&ease| if random.fraction() < 0.7 { ease } else { random.fraction() });
        let eases = [second.collect(), first];
        [0, 1].map(|config| {
            let seed = |_| {
                let normal = (0..12).map(|_| f64::from(random.fraction())).sum::<f64>() - 6.0;
                let spread = self.seed_spreads[config];
                let loss = self.losses[config] * (spread * normal - spread * spread / 2.0).exp();
                let met = |&ease| if random.fraction() < self.shared { ease } else { random.fraction() };
                tally(eases[config].iter().map(met).map(|ease| f64::from(ease) >= loss))
            };
            results(&(0..seeds).map(seed).collect::<Vec<_>>())
        })
    }
}

/// `SOLITAIRE_GYM_TRIALS` sets how many experiments are simulated.
#[test]
fn the_intervals_cover_the_truth_in_95_of_100_experiments() {
    let trials: u32 = std::env::var("SOLITAIRE_GYM_TRIALS").map_or(500, |trials| trials.parse().unwrap());
    let worlds = [
        World { name: "mostly seeds", losses: [0.55, 0.5], seed_spreads: [0.1, 0.1], shared: 0.3 },
        World { name: "mostly deals", losses: [0.55, 0.5], seed_spreads: [0.002, 0.002], shared: 0.97 },
        World { name: "both", losses: [0.55, 0.5], seed_spreads: [0.04, 0.04], shared: 0.7 },
        World { name: "unequal spreads", losses: [0.5, 0.5], seed_spreads: [0.02, 0.1], shared: 0.7 },
        World { name: "rare losses", losses: [0.004, 0.008], seed_spreads: [0.3, 0.3], shared: 0.8 },
    ];
    // Three standard errors of the simulation, and a point for Welch's approximation.
    let least = 0.94 - 3.0 * (0.95 * 0.05 / f64::from(trials)).sqrt();
    let mut random = Random::new(0);
    for (world, seeds) in worlds.iter().flat_map(|world| [3, 5, 10].map(|seeds| (world, seeds))) {
        let mut covered = [0; 2];
        for _ in 0..trials {
            let [first, second] = world.play(seeds, &mut random);
            let intervals = [first.mean().ci95, second.difference_from(&first).unwrap().ci95];
            let truths = [1.0 - world.losses[0], world.losses[0] - world.losses[1]];
            for (index, [low, high]) in intervals.into_iter().enumerate() {
                covered[index] += u32::from((low..=high).contains(&truths[index]));
            }
        }
        let shares = covered.map(|covered| f64::from(covered) / f64::from(trials));
        println!("{}, {seeds} seeds: mean and difference {shares:.3?}", world.name);
        // An interval that never misses is too wide, unless there is hardly a loss to go by.
        let most = if world.name == "rare losses" { 1.0 } else { 0.999 };
        assert!(
            shares.iter().all(|share| (least..=most).contains(share)),
            "{}, {seeds}: {shares:?}",
            world.name
        );
    }
}

/// A run of two batches.
fn train(desk: &Desk, rest: &str) {
    desk.run(&format!("train ten-across-classic --steps 1024 {TINY} {rest}"));
}

fn column(lines: &[Value], key: &str) -> Value {
    lines.iter().map(|line| line[key].clone()).collect()
}

#[test]
fn runs_are_grouped_by_all_but_their_seed_and_play_as_in_eval() {
    let desk = Desk::new();
    for seed in [2, 0, 1] {
        train(&desk, &format!("--seed {seed} --out runs/fresh-{seed}"));
        train(&desk, &format!("--seed {seed} --out runs/taught-{seed} --init pretrained"));
    }
    for (flag, split) in [("", "validation"), ("--split Evaluation", "evaluation")] {
        let groups = desk.json(&format!("compare runs --deals 60 {flag}"));
        let agents = "runs/fresh-0 runs/fresh-1 runs/fresh-2";
        let played =
            desk.json(&format!("eval ten-across-classic --deals 60 --split {split} --agent random {agents}"));
        assert_eq!(groups[0]["win_rates"], column(&played[1..], "win_rate"));
        assert_eq!(groups[0]["random_win_rate"], played[0]["win_rate"]);
        assert_eq!(groups[0]["first_deal"], if flag.is_empty() { 1_u64 << 31 } else { 0 });
        assert_eq!(column(&groups, "seeds"), json!([[0, 1, 2], [0, 1, 2]]));
    }
    let groups = desk.json("compare runs --deals 600");
    assert_eq!(groups[0]["settings"], json!({"init": null, "ppo.entropy": 0.04, "ppo.learning_rate": 0.003}));
    assert!(
        groups[0].get("difference").is_none() && groups[1]["difference"]["verdict"] == "better",
        "{groups:?}"
    );
    // Naming a run first makes its group the first, and does not count it twice.
    let turned = desk.json("compare runs/taught-1 ./runs --deals 600");
    assert_eq!(
        (&turned[0]["win_rates"], &turned[1]["difference"]["verdict"]),
        (&groups[1]["win_rates"], &json!("worse"))
    );
    // However far apart two runs are, their seeds might be as far.
    assert_mentions(
        &desk.run("compare runs/fresh-0 runs/taught-0"),
        &["20 validation deals from 2147483648", "cannot tell with 1 seed", "seed noise is unknown"],
    );
}

#[test]
fn what_is_no_evidence_is_left_out_or_refused() {
    let desk = Desk::new();
    for name in ["first", "again", "stopped"] {
        train(&desk, &format!("--out runs/{name}"));
    }
    fs::remove_file(desk.path("runs/stopped/result.json")).unwrap();
    let [table, warnings] = desk.outputs("compare runs/first runs", 0);
    assert_mentions(&warnings, &["stopped is unfinished", "again has the config and the seed of runs/first"]);
    assert_mentions(&table, &["all runs", "seed noise is unknown"]);

    desk.run(&format!("train tournament --steps 512 {TINY} --out other"));
    fs::create_dir(desk.path("empty")).unwrap();
    desk.refuses("compare runs other", &["ten-across-classic and of tournament cannot be compared"]);
    desk.refuses("compare runs/stopped", &["no run has finished"]);
    desk.refuses("compare empty", &["empty", "no run folder"]);
    desk.refuses("compare missing", &["missing"]);
    desk.refuses("compare other --deals 0", &["deals must be from 1"]);
    desk.refuses("compare other --report other/model.safetensors", &["belongs to the training run"]);
    assert_mentions(&desk.outputs("compare other --split test", 2)[1], &["validation, evaluation"]);
    assert_mentions(&desk.outputs("solve ten-across --split validation --first-deal 3", 2)[1], &["--split"]);

    train(&desk, "--out ruled --rule refill_cells=false --set deals.first=2147483648 --set deals.count=30");
    let groups = desk.json("compare runs/first ruled");
    assert_eq!(column(&groups, "first_deal"), json!([2147483678_u64, 2147483678_u64]));
    assert_eq!(groups[1]["difference"]["same_settings"], false);
}

pub fn copy_released_run(desk: &Desk, name: &str) {
    fs::create_dir(desk.path(name)).unwrap();
    for file in fs::read_dir(data("run-v1")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), desk.path(name).join(file.file_name())).unwrap();
    }
}

#[test]
fn a_run_of_the_first_release_can_be_compared() {
    let desk = Desk::new();
    copy_released_run(&desk, "old");
    // Its result.json has 38 wins in these 100 deals.
    assert_eq!(desk.json("compare old --split evaluation")[0]["win_rates"], json!([0.38]));
    assert_eq!(
        fs::read_dir(desk.path("old")).unwrap().count(),
        fs::read_dir(data("run-v1")).unwrap().count()
    );
}

fn page_data(desk: &Desk, name: &str) -> Value {
    let page = String::from_utf8(desk.read(name)).unwrap();
    let start = page.split_once(r#"type="application/json">"#).unwrap().1;
    serde_json::from_str(start.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn a_curve_is_the_mean_and_range_of_its_seeds_and_ends_in_no_spike() {
    let desk = Desk::new();
    // Each batch has its steps, seconds, games, their win rate and a validation.
    let logs = [
        [(100, 1.0, 300, 0.2, 0.1), (200, 2.0, 297, 0.4, 0.3), (300, 3.0, 3, 1.0, 0.5)],
        [(100, 2.0, 300, 0.4, 0.3), (200, 4.0, 297, 0.6, 0.5), (300, 6.0, 3, 0.0, 0.9)],
    ];
    for (seed, log) in logs.into_iter().enumerate() {
        train(&desk, &format!("--seed {seed} --out runs/{seed}"));
        let lines = log.map(|(steps, seconds, games, rate, validation)| {
            let line = json!({"steps": steps, "seconds": seconds, "steps_per_second": 1, "games": games, "win_rate": rate, "validation_win_rate": validation});
            format!("{line}\n")
        });
        fs::write(desk.path(&format!("runs/{seed}/metrics.jsonl")), lines.concat()).unwrap();
    }
    desk.run("compare runs --report groups.html");
    desk.run("eval ten-across-classic --deals 3 --agent greedy runs/0 runs/1 --report agents.html");
    for page in ["groups.html", "agents.html"] {
        let series = &page_data(&desk, page)["series"];
        assert_eq!(series.as_array().unwrap().len(), 1);
        assert_eq!(
            series[0]["training"]["steps"],
            json!([[100.0, 0.3, 0.2, 0.4], [300.0, 0.5, 0.406, 0.594]])
        );
        assert_eq!(
            series[0]["validation"]["seconds"],
            json!([[2.0, 0.3, 0.3, 0.3], [4.0, 0.5, 0.5, 0.5], [6.0, 0.7, 0.5, 0.9]])
        );
    }
}
