//! Making one piece of advice from those for several guesses at the unseen cards.

use std::cmp::Reverse;

use super::{Advice, RankedMove};

/// The moves in the order of how often they came first, and then of their mean place. Probabilities
/// and values are means. There is at least one opinion, and all are about the same table.
pub fn combine(mut opinions: Vec<Advice>) -> Advice {
    if opinions.len() == 1 {
        return opinions.remove(0);
    }
    let mean = |total: Option<f32>| total.map(|total| total / opinions.len() as f32);
    let tally = |ranked: &RankedMove| {
        let mentions = (opinions.iter().flat_map(|opinion| opinion.moves.iter().enumerate()))
            .filter(|(_, other)| other.named == ranked.named);
        let firsts = mentions.clone().filter(|(place, _)| *place == 0).count();
        let places: usize = mentions.clone().map(|(place, _)| place).sum();
        let probability = mean(mentions.clone().map(|(_, other)| other.probability).sum());
        let (_, best) =
            mentions.min_by_key(|(place, _)| *place).expect("the move is among the first opinion's");
        ((Reverse(firsts), places), RankedMove { probability, ..best.clone() })
    };
    let mut tallies: Vec<_> = opinions[0].moves.iter().map(tally).collect();
    tallies.sort_by_key(|(order, _)| *order);
    Advice {
        value: mean(opinions.iter().map(|opinion| opinion.value).sum()),
        guesses: Some(opinions.len()),
        moves: tallies.into_iter().map(|(_, ranked)| ranked).collect(),
        ..opinions[0].clone()
    }
}
