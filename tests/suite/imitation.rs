//! Learning from a teacher.

use std::fs;
use std::ops::ControlFlow;

use solitaire_gym::burn::tensor::Device;
use solitaire_gym::learn::{Algorithm, AnyNetwork, Imitation, Model, Processor, Run, Trainer};
use solitaire_gym::{TenAcross, Tournament};

use crate::desk::Desk;
use crate::support::{assert_mentions, message};
use crate::training::tiny;

const QUICK: &str = "--threads 2 --set report.validation_deals=50 --set report.evaluation_deals=500";

#[test]
fn a_pupil_learns_from_a_network_an_agent_and_records_and_ppo_goes_on_from_it() {
    let desk = Desk::new();
    desk.run("eval tournament --agent pretrained --deals 600 --record games.jsonl");
    for (teacher, least, first_deal) in
        [("pretrained", 0.25, 0), ("greedy", 0.05, 0), ("games.jsonl", 0.2, 600)]
    {
        let line = desk
            .json(&format!("train tournament --imitate {teacher} --steps 2e5 {QUICK} --out of-{teacher}"))
            .remove(0);
        assert!(
            line["win_rate"].as_f64() > Some(least) && line["first_deal"] == first_deal,
            "{teacher}: {line}"
        );
    }
    let batches = Run::metrics(&desk.path("of-pretrained")).unwrap();
    for loss in ["policy_loss", "value_loss"] {
        assert!(batches[batches.len() - 1].figures[loss] < 0.8 * batches[0].figures[loss], "{loss}");
    }
    let further = desk.json(&format!("train tournament --init of-pretrained --steps 1e5 {QUICK}")).remove(0);
    assert!(further["start_win_rate"].as_f64() > Some(0.25) && further["win_rate"].as_f64() > Some(0.25));
}

#[test]
fn a_pupil_may_read_another_encoding_than_its_teacher() {
    let desk = Desk::new();
    desk.run(&format!(
        "train ten-across --imitate pretrained --set env.observation=board --steps 3e4 {QUICK} --out run"
    ));
    let batches = Run::metrics(&desk.path("run")).unwrap();
    assert!(batches[batches.len() - 1].figures["policy_loss"] < batches[0].figures["policy_loss"]);
    assert_eq!(Model::load(&desk.path("run")).unwrap().info.spec().unwrap().name, "ten-across/board");
}

#[test]
fn a_stopped_imitation_resumes_to_the_same_weights() {
    let desk = Desk::new();
    desk.run("eval ten-across --agent greedy --deals 30 --record games.jsonl");
    for (index, teacher) in
        ["pretrained", "pretrained+lookahead", "search", desk.path("games.jsonl").to_str().unwrap()]
            .into_iter()
            .enumerate()
    {
        let config = tiny("ten-across")
            .set("imitation.teacher", teacher)
            .set("imitation.games", "20")
            .set("imitation.lookahead_budget", "200")
            .set("steps", "3000");
        let open = |run: &mut Run| -> Imitation<TenAcross, AnyNetwork> {
            let mut pupil = Imitation::of(run.learner(2, &Device::flex()).unwrap(), Processor::Cpu).unwrap();
            run.restore(&mut pupil).map(|()| pupil).unwrap()
        };
        let [whole, broken] = [false, true].map(|stops| {
            let folder = desk.path(&format!("{index}-{stops}"));
            drop(Run::create(&folder, &config.build().unwrap()).unwrap());
            for attempt in 1.. {
                let mut run = Run::reopen(&folder, config.clone()).unwrap();
                let mut pupil = open(&mut run);
                if run
                    .train(
                        &mut pupil,
                        |_, _| if stops { ControlFlow::Break(()) } else { ControlFlow::Continue(()) },
                    )
                    .is_ok()
                {
                    assert!(pupil.learner().is_finished() && (attempt > 2) == stops);
                    break;
                }
            }
            Model::load(&folder).unwrap()
        });
        assert!(whole == broken, "{teacher}");
    }
}

#[test]
fn a_teacher_that_cannot_teach_is_refused() {
    let desk = Desk::new();
    desk.run("eval tournament-two-deals --agent random --deals 2 --record other.jsonl");
    fs::write(desk.path("empty.jsonl"), "{\"game\": \"tournament\", \"deal\": 1}").unwrap();
    fs::write(desk.path("wrong.jsonl"), "\n{\"game\": \"tournament\", \"deal\": 1, \"moves\": [\"redeal\"]}")
        .unwrap();
    desk.refuses("train tournament --imitate other.jsonl", &["other.jsonl, line 1", "tournament-two-deals"]);
    desk.refuses("train tournament --imitate empty.jsonl", &["empty.jsonl", "no record has a move"]);
    desk.refuses("train tournament --imitate wrong.jsonl", &["wrong.jsonl, line 2", "move 1"]);
    desk.refuses("train tournament --imitate gredy", &["did you mean `greedy`"]);
    assert!(!desk.path("runs").exists());

    let train = format!("train tournament-two-deals --imitate other.jsonl --steps 1 {QUICK} --resume");
    desk.run(&train);
    desk.run("eval tournament-two-deals --agent random --deals 3 --record other.jsonl");
    desk.refuses(&train, &["the teacher", "has changed"]);
    let config = tiny("tournament").set("imitation.teacher", "greedy").build().unwrap();
    assert_mentions(
        &message(Trainer::<Tournament, _>::new(&config, 1, &Device::flex())),
        &["names a teacher"],
    );
}
