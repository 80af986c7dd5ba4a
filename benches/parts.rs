//! The parts of a step and of a search, each alone: `cargo bench`. `solitaire-gym bench` times whole jobs.

use divan::Bencher;
use divan::counter::ItemsCount;
use solitaire_gym::env::Episode;
use solitaire_gym::hints::Pruning;
use solitaire_gym::{Encoding, Env, EnvConfig, Random, Solitaire, TenAcross, Tournament};

/// Too many positions for the processor to learn their branches.
const POSITIONS: usize = 20_000;

fn main() {
    divan::main();
}

/// Times `work` on positions from random play.
fn on_positions<G: Solitaire, T>(bencher: Bencher, mut work: impl FnMut(&Episode<G>) -> T) {
    let mut env = Env::<G>::new(G::VARIANTS[0].1, EnvConfig::default()).expect("the defaults are valid");
    let (mut random, mut episodes) = (Random::new(0), Vec::new());
    while episodes.len() < POSITIONS {
        match env.legal_actions().choose(&mut random) {
            Some(action) => {
                episodes.push(*env.episode());
                env.step(action).expect("the action is legal");
            }
            None => env.reset(None),
        }
    }
    let run = || episodes.iter().for_each(|episode| divan::black_box_drop(work(episode)));
    bencher.counter(ItemsCount::new(POSITIONS)).bench_local(run);
}

#[divan::bench(types = [TenAcross, Tournament])]
fn deal<G: Solitaire>(bencher: Bencher) {
    let mut random = Random::new(0);
    on_positions::<G, _>(bencher, |episode| G::deal(episode.game().rules(), random.word()));
}

#[divan::bench(types = [TenAcross, Tournament])]
fn step<G: Solitaire>(bencher: Bencher) {
    on_positions::<G, _>(bencher, |&episode| {
        let mut next = episode;
        (episode.legal_actions().iter().next().map(|action| next.step(action)), next)
    });
}

#[divan::bench(types = [TenAcross, Tournament], args = [Encoding::Board, Encoding::Features])]
fn observe<G: Solitaire>(bencher: Bencher, encoding: Encoding) {
    let encoder = G::encoder(encoding).expect("the encoding is built in");
    let mut bytes = vec![0; encoder.spec.size()];
    on_positions::<G, _>(bencher, |episode| {
        episode.write_observation(&encoder, divan::black_box(&mut bytes))
    });
}

#[divan::bench(types = [TenAcross, Tournament])]
fn expand_in_search<G: Solitaire>(bencher: Bencher) {
    on_positions::<G, _>(bencher, |episode| {
        episode
            .game()
            .expand(Pruning::Lossy, |_, next| divan::black_box_drop((next.search_key(), next.promise())));
    });
}
