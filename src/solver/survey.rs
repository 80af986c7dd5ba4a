//! Solving many deals, and the share that can be won.

use std::ops::Range;
use std::time::Instant;

use serde::Serialize;

use super::{Budget, Solution, SolvedGame};
use crate::env::Deals;
use crate::stats::wilson_interval;
use crate::{Result, Solitaire, interrupt, parallel};

/// Deals to a thread's job: enough that a hard deal does not keep the other threads waiting.
const DEALS_PER_JOB: u64 = 8;

/// How many of some deals can be won.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Winnability {
    /// The number of deals.
    pub deals: u64,
    /// Those with a known win.
    pub winnable: u64,
    /// Those proven to have none.
    pub unwinnable: u64,
    /// Those on which the budget ran out.
    pub unknown: u64,
    /// A 95% interval for the winnable share: Wilson's lower bound with every unknown deal
    /// unwinnable, and his upper bound with every one winnable.
    pub ci95: [f64; 2],
    /// The wall time.
    pub seconds: f64,
}

/// Solves each of `deals`. `digest` gets each on the thread that solved it, and `watch` gets the
/// digests in the order of the deals. An error from `watch` stops the work, as does an
/// [interrupt](crate::interrupt).
pub fn survey<G: Solitaire, Digest: Send>(
    deals: &Deals<G>,
    budget: Budget,
    threads: usize,
    digest: impl Fn(&SolvedGame<G>) -> Digest + Sync,
    mut watch: impl FnMut(Digest) -> Result<()> + Send,
) -> Result<Winnability> {
    budget.check()?;
    deals.check_for_listing()?;
    let (began, mut counts) =
        (Instant::now(), Winnability { deals: deals.count(), ..Winnability::default() });
    let solve_one = |index| {
        let game = SolvedGame::new(deals.get(index), budget);
        interrupt::check().ok().map(|()| (digest(&game), game.solution))
    };
    // An interrupted job still hands over the deals that it has decided.
    let work =
        |indices: Range<u64>| Ok((indices.map_while(solve_one).collect::<Vec<_>>(), interrupt::check()));
    let jobs =
        parallel::ranges(deals.count(), DEALS_PER_JOB.min(deals.count() / (8 * threads.max(1) as u64)));
    parallel::in_order(threads, jobs, work, |(games, ending)| {
        games.into_iter().try_for_each(|(digest, solution)| {
            *match solution {
                Solution::Won(_) => &mut counts.winnable,
                Solution::Unwinnable => &mut counts.unwinnable,
                Solution::Unknown => &mut counts.unknown,
            } += 1;
            watch(digest)
        })?;
        ending
    })?;
    let [fewest, most] =
        [counts.winnable, counts.winnable + counts.unknown].map(|wins| wilson_interval(wins, counts.deals));
    Ok(Winnability { ci95: [fewest[0], most[1]], seconds: began.elapsed().as_secs_f64(), ..counts })
}
