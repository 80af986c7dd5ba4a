//! The per-move fields, for all moves at once.

use bytemuck::Zeroable;
use fearless_simd::prelude::*;

use super::MoveFields;
use super::codes::{kind, wait};
use super::sequel::Sequels;
use super::survey::{FIRST_RESERVE_LANE, SHOWN, Survey};
use crate::games::bytes::write_column;
use crate::games::lanes::{INDEX, Lanes, LanesExt, RowWriter, load, load_cards, look_up, table};
use crate::games::tournament::rules::{
    BUILD_ON_KING, DEAL, PILE_TO_RESERVE, PILES, SOURCES, TRANSFER_TO_KING,
};
use crate::{ActionSet, Assist, Tournament};

/// An index that [`LanesExt::at`] turns into 0.
const NOWHERE: u8 = 128;

/// By action: the pile or reserve that its card leaves.
const SOURCE: [u8; 64] = table!(|action| match action as usize {
    0..PILE_TO_RESERVE => action,
    PILE_TO_RESERVE..DEAL => action - PILE_TO_RESERVE as u8,
    BUILD_ON_KING..TRANSFER_TO_KING => action - BUILD_ON_KING as u8,
    DEAL | TRANSFER_TO_KING.. => NOWHERE,
});

/// By action: its kind, unless it is a redeal or a useful transfer.
const KIND: [u8; 64] = table!(|action| match action as usize {
    PILE_TO_RESERVE..DEAL => kind::TO_RESERVE,
    DEAL => kind::DEAL,
    TRANSFER_TO_KING.. => kind::TRANSFER,
    _ if (SOURCE[action as usize] as usize) < PILES => kind::BUILD_FROM_PILE,
    _ => kind::BUILD_FROM_RESERVE,
});

/// By depth and action: the lane of the card at that depth in the action's source.
const SHOWN_LANE: [[u8; 64]; SHOWN] =
    [shown_lanes::<0>(), shown_lanes::<1>(), shown_lanes::<2>(), shown_lanes::<3>(), shown_lanes::<4>()];

const fn shown_lanes<const DEPTH: u8>() -> [u8; 64] {
    table!(|action| match SOURCE[action as usize] as usize {
        pile @ 0..PILES => (pile * SHOWN) as u8 + DEPTH,
        reserve @ PILES..SOURCES if DEPTH == 0 => (FIRST_RESERVE_LANE + reserve - PILES) as u8,
        _ => NOWHERE,
    })
}

#[inline(always)]
pub fn describe<S: Simd>(survey: &Survey<S>, actions: ActionSet, out: &mut MoveFields) {
    // With no `..` here, the compiler reports a field that nothing writes.
    let MoveFields {
        kind,
        height,
        outlook,
        realignment,
        wait,
        obstacles,
        run,
        neighbours,
        twin,
        suit_built,
        sequel,
        sequel_burden,
    } = out;
    let Survey { simd, game, ref schedule, shown, .. } = *survey;

    let rows = RowWriter::new(simd, actions);
    rows.write(kind, kinds(simd, game, actions));
    let source = load(simd, &SOURCE);
    rows.write(height, look_up(&game.heights, source).min(10));
    rows.write(outlook, look_up(&survey.outlooks(1, SHOWN, SHOWN - 1), source));
    rows.write(realignment, look_up(&realignments(survey), source));

    let nearer = schedule.nearer.at(shown);
    let other_copy = nearer.set(nearer.simd_eq(survey.distance), schedule.farther.at(shown));
    rows.write_lookups(wait, schedule.wait.at(shown), &SHOWN_LANE);
    rows.write_lookups(obstacles, schedule.obstacles.at(shown), &SHOWN_LANE);
    rows.write_lookups(run, schedule.run.at(shown), &SHOWN_LANE);
    rows.write_lookups(neighbours, schedule.neighbours.at(shown), &SHOWN_LANE);
    rows.write_lookups(twin, other_copy, &SHOWN_LANE);
    rows.write_lookups(suit_built, schedule.suit_built.at(shown), &SHOWN_LANE);

    let sequels = Sequels::new(game, schedule.wait);
    (*sequel, *sequel_burden) = Zeroable::zeroed();
    for action in (ActionSet(actions.0 % (1 << TRANSFER_TO_KING)) & !sequels.fruitless_digs()).iter() {
        let pile = Some(usize::from(SOURCE[action])).filter(|&source| source < PILES);
        let [first, second] = sequels.of(action, pile);
        write_column(sequel, action, [first.cards, second.cards]);
        write_column(sequel_burden, action, [first.burden, second.burden]);
    }
}

/// By action.
#[inline(always)]
fn kinds<S: Simd>(simd: S, game: &Tournament, actions: ActionSet) -> Lanes<S> {
    let action = load(simd, &INDEX);
    let deal = if game.must_redeal() { kind::REDEAL } else { kind::DEAL };
    let mut kinds = load(simd, &KIND).set(action.simd_eq(DEAL as u8), deal);
    if actions.0 >> TRANSFER_TO_KING != 0 {
        for transfer in game.reachable_builds().iter().filter_map(|build| game.preparation(build)) {
            kinds = kinds.set(action.simd_eq(transfer as u8), kind::USEFUL_TRANSFER);
        }
    }
    kinds
}

/// By pile: how much nearer the top the soon-needed cards come after the next gathering, if a card
/// leaves it. Each later card then goes a place down its packet, or from a bottom to a top.
#[inline(always)]
fn realignments<S: Simd>(survey: &Survey<S>) -> [u8; PILES] {
    const BOTTOMS: u64 = 0x1111_1111_1111_1111;
    const NO_CHANGE: i32 = 8;
    /// The weight of a card that is due, and of those with the next two waits.
    const URGENCY: [i32; 3] = [4, 2, 1];
    let game = survey.game;
    let mut realignments = [0; PILES];
    if game.rules.gather && game.redeals_left > 0 {
        let wait = survey.schedule.wait.at(load_cards(survey.simd, &game.gathered().0[..64]));
        let needed = [
            wait.simd_eq(wait::DUE).to_bitmask(),
            wait.simd_eq(wait::DUE + 1).to_bitmask(),
            wait.simd_eq(wait::DUE + 2).to_bitmask(),
        ];
        let mut end = 0;
        for (pile, height) in game.heights.into_iter().enumerate() {
            end += u32::from(height);
            let mut gain = 0;
            for (cards, urgency) in needed.into_iter().zip(URGENCY) {
                let later = cards & u64::MAX.unbounded_shl(end);
                gain += urgency * (4 * (later & BOTTOMS).count_ones() as i32 - later.count_ones() as i32);
            }
            realignments[pile] = (NO_CHANGE + (gain / 4).clamp(-7, 6)) as u8;
        }
    }
    realignments
}
