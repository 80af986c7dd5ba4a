//! Following a record whose start has `??` for the cards that the player has not seen.

use super::{Record, Replay};
use crate::error::ensure;
use crate::layout::Layout;
use crate::{Random, Result, Solitaire};

impl<G: Solitaire> Replay<G> {
    /// [`Replay::new`] for a record that may have `??`, none of which its moves may turn up.
    ///
    /// Agents never see the cards that stand in for unseen ones, so one replay serves. If the rules count
    /// some `??` as known, there is a replay for each of several guesses.
    pub(crate) fn as_seen(record: &Record) -> Result<Vec<Self>> {
        let Some(start) = &record.start else { return Ok(vec![Self::new(record)?]) };
        let rules = record.spec()?.rules::<G>()?;
        let mut guesses = crate::error::from_json(start)
            .and_then(|position| G::completions(rules, &position))
            .map_err(|error| error.at("start"))?;
        let mut others = guesses[1..].to_vec();
        // A `??` has been turned up as soon as the table differs between guesses.
        let first = Self::checking(guesses[0], record, |played, after| {
            others.iter_mut().try_for_each(|other| {
                other.play(played);
                let is_alike = other.fingerprint() == after.fingerprint();
                if is_alike { Ok(()) } else { check_alike(&after.layout(), &other.layout()) }
            })
        })?;
        guesses.dedup_by_key(|guess| as_known(*guess));
        let rest = guesses[1..].iter().map(|&guess| Self::checking(guess, record, |_, _| Ok(())));
        std::iter::once(Ok(first)).chain(rest).collect()
    }
}

/// The same for all games that a player with a perfect memory cannot tell apart.
fn as_known<G: Solitaire>(mut game: G) -> G {
    game.resample_unseen(&mut Random::new(0));
    game
}

fn check_alike(one: &Layout, other: &Layout) -> Result<()> {
    let differing = one.spots().zip(other.spots()).filter(|(one, other)| one != other);
    let names: Vec<&str> = differing.map(|(spot, _)| spot.name.as_str()).collect();
    ensure!(
        names.is_empty(),
        "turns up `??` on {}: write the cards that you saw in their places in `start`, or give the \
         present position as `start`, with no moves",
        names.join(", ")
    );
    Ok(())
}
