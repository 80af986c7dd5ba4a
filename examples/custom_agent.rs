//! An agent of your own, compared with the baselines: it tries each action in a few imagined games.
//!
//!     cargo run --release --example custom_agent

use solitaire_gym::agents::{Agent, BuiltIn, Seat};
use solitaire_gym::env::Deals;
use solitaire_gym::eval::{EvalConfig, evaluate};
use solitaire_gym::games::ten_across::{Rules, TenAcross};
use solitaire_gym::{Action, Result, Solitaire};

struct Rollouts {
    tries: usize,
}

impl Rollouts {
    /// The total reward of random play after `action`. `imagine` redraws the unseen cards, so this cannot peek.
    fn worth<G: Solitaire>(&self, seat: &mut Seat<G>, action: Action) -> Result<f32> {
        let mut total = 0.0;
        for _ in 0..self.tries {
            let mut episode = seat.imagine();
            total += episode.step(action)?.reward;
            while let Some(next) = episode.legal_actions().choose(&mut seat.random) {
                total += episode.step(next)?.reward;
            }
        }
        Ok(total)
    }
}

impl<G: Solitaire> Agent<G> for Rollouts {
    type Memory = ();

    fn act(&self, seats: &mut [Seat<G>]) -> Result<Vec<Action>> {
        let choose = |seat: &mut Seat<G>| {
            let mut best = (f32::MIN, 0);
            for action in seat.allowed().iter() {
                let worth = self.worth(seat, action)?;
                if worth > best.0 {
                    best = (worth, action);
                }
            }
            Ok(best.1)
        };
        seats.iter_mut().map(choose).collect()
    }

    fn batch_size(&self) -> usize {
        1
    }
}

fn main() -> Result<()> {
    let (deals, config) = (Deals::<TenAcross>::validation(Rules::CLASSIC, 300), EvalConfig::default());
    let results = [
        ("random", evaluate(&BuiltIn::Random, &deals, &config)?),
        ("greedy", evaluate(&BuiltIn::Greedy, &deals, &config)?),
        ("rollouts", evaluate(&Rollouts { tries: 8 }, &deals, &config)?),
    ];
    for (name, tally) in results {
        println!("{name}: {}", tally.summary());
    }
    Ok(())
}
