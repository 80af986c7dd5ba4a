//! An encoding of your own, in plain Rust: for each move, how far its card and the cards under it are
//! from being built.
//!
//!     cargo run --release --example custom_encoding
//!
//! A program that ends with `solitaire_gym::cli::main()` gets `--set env.observation=distances` too.

use solitaire_gym::agents::BuiltIn;
use solitaire_gym::card::Card;
use solitaire_gym::encoding::{self, Field};
use solitaire_gym::env::Deals;
use solitaire_gym::eval::evaluate;
use solitaire_gym::games::tournament::{Rules, Tournament};
use solitaire_gym::learn::{ConfigBuilder, Processor, Trainer};
use solitaire_gym::{ActionSet, BatchEnv, Encoder, Env, EnvConfig, Game, ObservationSpec, Result, parallel};

/// A move is described by its own card and those under it, this many in all.
const DEPTH: usize = 4;
const ACTIONS: usize = Tournament::ACTIONS;

/// When the meaning of a byte changes, raise the version. Older models go on reading the old one.
const SPEC: ObservationSpec = ObservationSpec {
    name: "tournament/distances",
    version: 1,
    position: &[Field::one("free_reserves", 8), Field::one("redeals_left", 2)],
    per_move: &[Field::one("kind", 4), Field::list("distance", DEPTH, 13)],
    actions: ACTIONS,
};

/// 1 if a foundation takes the card next, 2 if one card must come first, and so on.
fn distance(game: &Tournament, card: Card) -> u8 {
    let rising = card.rank().checked_sub(game.ace_foundations()[card.suit()]);
    let falling = (14 - card.rank()).checked_sub(game.king_foundations()[card.suit()]);
    [rising, falling].into_iter().flatten().filter(|&distance| distance > 0).min().unwrap_or(13)
}

/// The accessors show only what a player knows, so this cannot peek.
fn write(game: &Tournament, legal: ActionSet, out: &mut [u8]) {
    out.fill(0);
    let (position, per_move) = out.split_at_mut(SPEC.position_len());
    position.copy_from_slice(&[game.free_reserves(), game.redeals_left()]);
    // `per_move` has a row for each byte and a column for each action; docs/encodings.md lists the actions.
    for action in legal.iter() {
        let (kind, cards) = match action {
            0..6 => (1, game.pile(action)),
            6..14 => (2, &game.reserves()[action - 6..=action - 6]),
            14..20 => (3, game.pile(action - 14)),
            _ => (4, &[][..]),
        };
        per_move[action] = kind;
        for (depth, &card) in cards.iter().rev().take(DEPTH).enumerate() {
            per_move[(1 + depth) * ACTIONS + action] = distance(game, card);
        }
    }
}

fn main() -> Result<()> {
    let distances = encoding::register(Encoder::<Tournament> { spec: SPEC, write })?;

    // Environments take the value,
    let settings = EnvConfig { observation: distances, ..EnvConfig::default() };
    let env = Env::<Tournament>::new(Rules::STANDARD, settings)?;
    let batch = BatchEnv::<Tournament>::new(Rules::STANDARD, settings, 256)?;
    println!(
        "One observation has {} bytes, and a batch {:?}.",
        env.observation().len(),
        batch.buffers().observations.dim()
    );

    // and configs the name.
    let config =
        ConfigBuilder::game("tournament").set("env.observation", "distances").set("steps", "1e6").build()?;
    let mut trainer =
        Trainer::<Tournament, _>::new(&config, parallel::all_cores(), &Processor::Cpu.device()?)?;
    while !trainer.is_finished() {
        trainer.collect()?;
        trainer.update()?;
    }
    let deals = Deals::<Tournament>::validation(Rules::STANDARD, 2000);
    println!("distances: {}", evaluate(&trainer.agent(), &deals, &trainer.eval_config())?.summary());
    println!("random: {}", evaluate(&BuiltIn::Random, &deals, &trainer.eval_config())?.summary());
    Ok(())
}
