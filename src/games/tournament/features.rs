//! The `features` encoding of Tournament: how soon the cards that a move touches can be built.
//!
//! `docs/encodings.md` gives the meaning of each field's values.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Tournament;
use super::rules::{
    BUILD_ON_KING, DEAL, DEAL_SIZE, PACKET, PILE_ROOM, PILE_TO_RESERVE, PILES, RESERVES, SOURCES,
    TRANSFER_TO_KING,
};
use super::schedule::{ABSENT, IN_NEXT_DEAL, Schedule, UNSEEN_WAIT};
use super::sequel::{STAGES, Sequels};
use crate::encoding::{Field, FieldWriter, total_len};
use crate::games::lanes::{Lanes, LanesExt, MoveWriter, load, load_cards, table};
use crate::{ActionSet, Assist, Game};

/// A move is described by the moved card and those that follow it, this many in all.
const SHOWN: usize = 5;

pub const POSITION: &[Field] = &[
    Field::one("stage", 14),
    Field::one("free_reserves", RESERVES as u8),
    Field::one("free_reserves_by_pass", 26),
    Field::one("cards_built", 26),
    Field::one("cards_built_by_pass", 41),
    Field::one("stock_packets", 20),
    Field::one("can_build", 1),
    Field::bag("suit_progress", 4, 26),
    Field::bag("reserve_outlook", RESERVES, 63),
    Field::bag("pile_outlook", PILES, 35),
    Field::bag("coming_outlook", PILES, 35),
];

pub const PER_MOVE: &[Field] = &[
    Field::one("kind", 7),
    Field::one("height", 10),
    Field::one("outlook", 35),
    Field::one("realignment", 14),
    Field::list("wait", SHOWN, UNSEEN_WAIT),
    Field::list("obstacles", SHOWN, 15),
    Field::list("run", SHOWN, 15),
    Field::list("neighbours", SHOWN, 35),
    Field::list("twin", SHOWN, ABSENT),
    Field::list("suit_built", SHOWN, 13),
    Field::list("sequel", STAGES, 47),
    Field::list("sequel_burden", STAGES, 15),
];

// One vector holds all the cards that get described: `SHOWN` from each pile, top first, then the
// reserves, then the next deal in the order that it is dealt.
const FIRST_RESERVE_LANE: usize = PILES * SHOWN;
const FIRST_COMING_LANE: usize = FIRST_RESERVE_LANE + RESERVES;
/// An index that [`LanesExt::at`] turns into 0.
const NOWHERE: u8 = 128;

/// By action: the pile or reserve that its card leaves.
const SOURCE: [u8; 64] = table!(|action| match action as usize {
    0..PILE_TO_RESERVE => action,
    PILE_TO_RESERVE..DEAL => action - PILE_TO_RESERVE as u8,
    BUILD_ON_KING..TRANSFER_TO_KING => action - BUILD_ON_KING as u8,
    DEAL | TRANSFER_TO_KING.. => NOWHERE,
});

/// By action: its kind, less one for a redeal or for a transfer that serves a build.
const KIND: [u8; 64] = table!(|action| match action as usize {
    PILE_TO_RESERVE..DEAL => 3,
    DEAL => 4,
    TRANSFER_TO_KING.. => 6,
    _ => 1 + (SOURCE[action as usize] as usize >= PILES) as u8,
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

/// By lane: the place in the next deal of the card that it shows, each packet top first.
const COMING_PLACE: [u8; 64] = table!(|lane| lane.wrapping_sub(FIRST_COMING_LANE as u8) ^ (PACKET as u8 - 1));

pub fn write(game: &Tournament, actions: ActionSet, out: &mut [u8]) {
    let out = &mut out[..const { total_len(POSITION) + Tournament::ACTIONS * total_len(PER_MOVE) }];
    let (position, per_move) = out.split_at_mut(const { total_len(POSITION) });
    // Everything below works on this copy, and so cannot peek.
    let seen = Tournament { stock: game.seen_stock(), ..*game };
    dispatch!(Level::new(), simd => {
        let survey = Survey::new(simd, &seen);
        survey.describe_position(position);
        survey.describe_moves(actions, per_move);
    });
}

struct Survey<'a, S: Simd> {
    simd: S,
    game: &'a Tournament,
    schedule: Schedule<S>,
    /// The cards that get described.
    shown: Lanes<S>,
    /// The distance from hand of each.
    distance: Lanes<S>,
    /// A bit for each that can be built now.
    due: u64,
    /// A bit for each other one that has next to nothing in its way.
    soon: u64,
}

impl<'a, S: Simd> Survey<'a, S> {
    #[inline(always)]
    fn new(simd: S, game: &'a Tournament) -> Self {
        let lane = load(simd, &table!(|lane| lane));
        let (pile, depth) =
            (load(simd, &table!(|lane| lane / SHOWN as u8)), load(simd, &table!(|lane| lane % SHOWN as u8)));
        let (height, piles) = (load(simd, &game.heights).at(pile), game.piles.as_flattened());
        let in_pile = depth.simd_lt(height);
        let place = pile * PILE_ROOM as u8 + height - depth - 1;
        let from_pile =
            load_cards(simd, &piles[..64]).at(place) | load_cards(simd, &piles[64..]).at(place - 64);
        // Under a short pile come the cards that will refill it.
        let stock = load_cards(simd, &game.stock[..64]);
        let refill = stock.at(height + game.stock_size.min(PACKET as u8) - depth - 1);
        let next_deal = match (game.must_redeal(), game.redeals_left) {
            (true, 0) => Lanes::splat(simd, 0),
            (true, _) if game.rules.gather => load_cards(simd, &game.gathered().0[..64]),
            _ => stock,
        };
        let in_reserve = lane.simd_ge(FIRST_RESERVE_LANE as u8);
        let shown = refill
            .set(in_pile, from_pile)
            .set(in_reserve, load_cards(simd, game.reserves()).at(lane - FIRST_RESERVE_LANE as u8))
            .set(lane.simd_ge(FIRST_COMING_LANE as u8), next_deal.at(COMING_PLACE));
        let distance = Lanes::splat(simd, IN_NEXT_DEAL).set(in_pile, depth + 1).only(!in_reserve);

        let schedule = Schedule::new(simd, game);
        let (wait, obstacles) = (schedule.wait.at(shown), schedule.obstacles.at(shown));
        let soon = wait.simd_gt(1) & wait.simd_lt(UNSEEN_WAIT) & obstacles.simd_le(1);
        Self {
            simd,
            game,
            schedule,
            shown,
            distance,
            due: wait.simd_eq(1).to_bitmask(),
            soon: soon.to_bitmask(),
        }
    }

    /// Of `count` shown cards: six times the depth of the first that is due, plus that of the first
    /// that soon will be; 5 where there is none.
    #[inline(always)]
    fn outlook(&self, first_lane: usize, count: usize) -> u8 {
        let depth = |cards: u64| (((cards >> first_lane) % (1 << count)) | 1 << SHOWN).trailing_zeros() as u8;
        6 * depth(self.due) + depth(self.soon)
    }

    #[inline(always)]
    fn describe_position(&self, out: &mut [u8]) {
        let (game, Schedule { wait, obstacles, .. }) = (self.game, &self.schedule);
        let (free, built, pass) = (game.free_reserves(), game.cards_built() as u8, game.redeals_left);
        let mut out = FieldWriter(out);
        out.put(&[
            5 * pass + game.stock_size.div_ceil(DEAL_SIZE as u8),
            free,
            9 * pass + free,
            built / 4,
            14 * pass + built / 8,
            game.stock_size.div_ceil(PACKET as u8),
            u8::from(!game.reachable_builds().is_empty()),
        ]);
        for suit in 0..4 {
            out.put(&[game.suit_built(suit)]);
        }
        let outlook =
            (*wait << 2).count(obstacles.simd_gt(0)).count(obstacles.simd_gt(3)).count(obstacles.simd_gt(8));
        out.put(&outlook.at(self.shown).to_array()[FIRST_RESERVE_LANE..FIRST_COMING_LANE]);
        for pile in 0..PILES {
            out.put(&[self.outlook(pile * SHOWN, SHOWN)]);
        }
        for pile in 0..PILES {
            out.put(&[self.outlook(FIRST_COMING_LANE + pile * PACKET, PACKET)]);
        }
    }

    #[inline(always)]
    fn describe_moves(&self, actions: ActionSet, out: &mut [u8]) {
        let Self { simd, game, ref schedule, shown, .. } = *self;
        let (out, sequels) = out.split_at_mut(out.len() - 2 * STAGES * Tournament::ACTIONS);
        let mut kind = KIND;
        kind[DEAL] += u8::from(game.must_redeal());
        if actions.0 >> TRANSFER_TO_KING != 0 {
            let transfers = game.reachable_builds().iter().filter_map(|build| game.preparation(build));
            transfers.for_each(|transfer| kind[transfer] = KIND[transfer] + 1);
        }
        let mut beneath = [0; PILES];
        for (pile, outlook) in beneath.iter_mut().enumerate() {
            *outlook = self.outlook(pile * SHOWN + 1, SHOWN - 1);
        }
        let mut out = MoveWriter::<S, { Tournament::ACTIONS }>::new(simd, actions, out);
        out.put(load(simd, &kind));
        for by_pile in [load(simd, &game.heights).min(10), load(simd, &beneath), self.realignment()] {
            out.put(by_pile.at(SOURCE));
        }
        let nearer = schedule.nearer.at(shown);
        let twin = nearer.set(nearer.simd_eq(self.distance), schedule.farther.at(shown));
        let (wait, obstacles, run) =
            (schedule.wait.at(shown), schedule.obstacles.at(shown), schedule.run.at(shown));
        for of_shown in
            [wait, obstacles, run, schedule.neighbours.at(shown), twin, schedule.suit_built.at(shown)]
        {
            for lanes in SHOWN_LANE {
                out.put(of_shown.at(lanes));
            }
        }
        self.describe_sequels(actions, sequels);
    }

    #[inline(always)]
    fn describe_sequels(&self, actions: ActionSet, out: &mut [u8]) {
        let stay = (self.schedule.wait.min(9) + 1).only(self.schedule.wait.simd_ne(0));
        let sequels = Sequels::new(self.game, stay.to_array());
        out.fill(0);
        for action in ActionSet(actions.0 % (1 << TRANSFER_TO_KING)).iter() {
            let pile = Some(usize::from(SOURCE[action])).filter(|&source| source < PILES);
            for (stage, gain) in sequels.of(action, pile).into_iter().enumerate() {
                out[stage * Tournament::ACTIONS + action] = gain.cards;
                out[(STAGES + stage) * Tournament::ACTIONS + action] = gain.burden;
            }
        }
    }

    /// By pile: 8 plus how much nearer the top nearly due cards come after the next gathering, if a
    /// card leaves it. Each later card then goes a place down its packet, or from a bottom to a top.
    #[inline(always)]
    fn realignment(&self) -> Lanes<S> {
        const BOTTOMS: u64 = 0x1111_1111_1111_1111;
        let (simd, game) = (self.simd, self.game);
        let mut realignment = [0; PILES];
        if game.rules.gather && game.redeals_left > 0 {
            let wait = self.schedule.wait.at(load_cards(simd, &game.gathered().0[..64]));
            let due =
                [wait.simd_eq(1).to_bitmask(), wait.simd_eq(2).to_bitmask(), wait.simd_eq(3).to_bitmask()];
            let mut end = 0;
            for (pile, height) in game.heights.into_iter().enumerate() {
                end += u32::from(height);
                let mut gain = 0;
                for (cards, urgency) in due.into_iter().zip([4, 2, 1]) {
                    let later = cards & u64::MAX.unbounded_shl(end);
                    gain += urgency * (4 * (later & BOTTOMS).count_ones() as i32 - later.count_ones() as i32);
                }
                realignment[pile] = (8 + (gain / 4).clamp(-7, 6)) as u8;
            }
        }
        load(simd, &realignment)
    }
}
