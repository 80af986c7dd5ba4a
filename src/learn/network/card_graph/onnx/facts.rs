//! What `reader.rs` does, as ONNX operators on floats: from `board` bytes to the cards and their facts.
//!
//! Every card of the game has a *node*, seen or not: `52 * copy + 13 * suit + rank - 1`. The seen cards
//! also have *slots*, which count them through the stacks in their order, each from its bottom; the
//! unseen ones take the slots after those. Tensors are `[batch, nodes]` unless a comment says otherwise.

use super::super::facts::{
    ActionShape, DIRECTLY_OVER, DIRECTLY_UNDER, ELSEWHERE, MOST_IN_STACK, OVER, RANK_OFFSETS, Structure,
    UNDER, cards,
};
use super::indexing::{choose, clip, columns, list, look_up, number, take};
use super::{CARDS, RANKS};
use crate::board_map::{Cards, Foundations, Pick};
use crate::card::{Card, KING};
use crate::learn::network::onnx::{Attribute, DataType, Graph, Value};

/// Above any level.
const LEVELS: usize = 256;

/// Where a related card can lie: first in a card's own stack, by the difference of their slots from
/// -2 or less to 2 or more, and then in another.
const PLACES: [u8; 6] = [UNDER, UNDER | DIRECTLY_UNDER, 0, OVER | DIRECTLY_OVER, OVER, ELSEWHERE];
/// The place of the card itself, and of one that is not seen.
const NO_PLACE: f32 = 2.0;
const OTHER_STACK: f32 = 5.0;

/// A batch's tables.
pub struct Table<'a> {
    graph: &'a Graph,
    structure: &'a Structure,
    /// The number of nodes, which also stands for no node.
    pub nodes: usize,
    /// 1 for a card that the player sees in a stack.
    pub is_seen: Value,
    pub slot: Value,
    /// By slot: its node.
    pub node: Value,
    /// 1 for a seen card that lies on another,
    pub is_on_another: Value,
    /// and for one that another lies on.
    pub is_under_another: Value,
    /// The number of stacks, for a card in none.
    stack: Value,
    level: Value,
    under: Value,
    over: Value,
    /// `[batch, stacks + 1]`: the first slot of each stack, and then the number of seen cards.
    starts: Value,
    /// `[batch, stacks]`: the seen cards in each.
    heights: Value,
    /// For each set of foundations, `[batch, 4]`.
    built: Vec<Value>,
}

/// The same constants in a row for each position.
pub fn for_each_position(g: &Graph, constants: Value) -> Value {
    g.add(g.mul(g.slice(g.observation(), 1, 0..1), g.scalar(0.0)), constants)
}

/// The indices of each row's `length` keys, from the lowest key up. Equal keys keep their order.
fn sorted(g: &Graph, keys: Value, length: usize) -> Value {
    let distinct = g.add(g.mul(keys, number(g, length)), list(g, 0..length));
    g.cast(g.argsort(distinct, length), DataType::Float)
}

/// `[batch, groups + 1]`: how many of a row's `length` entries, each from 0 to `groups`, are below each of those.
fn starts(g: &Graph, entries: Value, length: usize, groups: usize) -> Value {
    let width = groups + 1;
    let is_below: Vec<f32> =
        (0..width * width).map(|index| f32::from(index / width < index % width)).collect();
    let is_below = look_up(g, g.floats(&[width, width], &is_below), entries);
    g.reshape(g.matmul(g.floats(&[1, length], &vec![1.0; length]), is_below), &[-1, width as i64])
}

/// By node: its stack and its level.
fn locate(g: &Graph, structure: &Structure) -> [Value; 2] {
    let Structure { map, rooms, .. } = structure;
    let (run, nowhere) = (|first, count| g.slice(g.observation(), 1, first..first + count), rooms.len());
    match map.cards {
        Cards::ByCard { stack_byte, level_byte } => {
            let other_copies = || for_each_position(g, list(g, (CARDS..cards(map).into()).map(|_| nowhere)));
            let parts = [g.min(run(stack_byte, CARDS), number(g, nowhere)), run(level_byte, CARDS)];
            parts.map(|part| if map.packs == 1 { part } else { g.concat(&[part, other_copies()], 1) })
        }
        Cards::ByPlace => {
            let places = rooms
                .iter()
                .enumerate()
                .flat_map(|(stack, &room)| (0..room).map(move |level| [stack, level]));
            let (count, codes) = (places.clone().count(), Card::UNSEEN.code().into());
            let code = g.min(run(0, count), number(g, codes));
            // Among the places in the order of their codes, a card's copies follow one another.
            let starts = starts(g, code, count, codes);
            let of_node =
                |offset| columns(g, starts, (0..cards(map).into()).map(|node| node % CARDS + offset));
            let index = g.add(of_node(1), list(g, (0..cards(map).into()).map(|node| node / CARDS)));
            let place = take(g, sorted(g, code, count), g.min(index, number(g, count - 1)));
            let place = choose(g, g.less(index, of_node(2)), place, number(g, count));
            [0, 1].map(|part| {
                look_up(g, list(g, places.clone().chain([[nowhere, 0]]).map(|place| place[part])), place)
            })
        }
    }
}

impl<'a> Table<'a> {
    pub fn new(graph: &'a Graph, structure: &'a Structure) -> Self {
        let (g, map, stacks) = (graph, &structure.map, structure.rooms.len());
        let (nodes, one) = (usize::from(cards(map)), g.scalar(1.0));
        let [stack, level] = locate(g, structure);
        let is_seen = g.less(stack, number(g, stacks));
        let node = sorted(g, g.add(g.mul(stack, number(g, LEVELS)), level), nodes);
        let slots = for_each_position(g, list(g, 0..nodes));
        let slot = g.apply_with(
            "ScatterElements",
            &[slots, g.cast(node, DataType::Int64), slots],
            &[("axis", Attribute::Integer(1))],
        );
        let starts = starts(g, stack, nodes, stacks);
        let ends = g.slice(starts, 1, 1..stacks + 1);
        let under = g.mul(g.sub(slot, take(g, starts, stack)), is_seen);
        let over = g.sub(take(g, ends, g.mul(stack, is_seen)), g.add(slot, one));
        let over = g.mul(over, is_seen);

        let run = |first: usize, count: usize| g.slice(g.observation(), 1, first..first + count);
        let built = map.foundations.iter().map(|&foundations| match (foundations, map.cards) {
            (Foundations::Up(byte) | Foundations::Down(byte), _) => {
                g.min(run(byte, 4), g.scalar(KING.into()))
            }
            (Foundations::AsStack(number), Cards::ByCard { stack_byte, .. }) => {
                let is_built = g.equal(run(stack_byte, CARDS), g.scalar(number.into()));
                g.sum(g.reshape(is_built, &[-1, 4, RANKS as i64]), 2)
            }
            (Foundations::AsStack(_), Cards::ByPlace) => for_each_position(g, list(g, [0; 4])),
        });
        Self {
            graph,
            structure,
            nodes,
            is_seen,
            slot,
            node,
            is_on_another: clip(g, under, 0.0, 1.0),
            is_under_another: clip(g, over, 0.0, 1.0),
            stack,
            level,
            under,
            over,
            starts,
            heights: g.sub(ends, g.slice(starts, 1, 0..stacks)),
            built: built.collect(),
        }
    }

    /// `[batch * nodes, facts]`, in the order of the structure's `card_layout`.
    pub fn card_facts(&self) -> Value {
        let Self { graph: g, structure, nodes, stack, level, under, over, slot, .. } = *self;
        let by_node = |entry: &dyn Fn(usize) -> usize| list(g, (0..nodes).map(entry));
        let first_of_kind =
            structure.kinds.iter().chain(&[0]).map(|&kind| usize::from(kind * (MOST_IN_STACK + 1)));
        let first_of_kind = look_up(g, list(g, first_of_kind), stack);
        let by_kind = |count| g.add(clip(g, count, 0.0, MOST_IN_STACK.into()), first_of_kind);
        let rank = for_each_position(g, by_node(&|node| node % RANKS + 1));
        let mut facts = vec![rank, stack, by_kind(over), by_kind(under), g.relu(g.sub(level, under)), slot];

        let of_suit = |&built| columns(g, built, (0..nodes).map(|node| node % CARDS / RANKS));
        let built: Vec<Value> = self.built.iter().map(of_suit).collect();
        for (foundations, &built) in structure.map.foundations.iter().zip(&built) {
            let is_down = matches!(foundations, Foundations::Down(_));
            let rank = |node| if is_down { RANKS - node % RANKS } else { node % RANKS + 1 };
            facts.push(g.sub(by_node(&|node| RANKS + rank(node)), built));
        }
        facts.extend([g.apply("Sum", &built), self.related_cards()]);
        let count = structure.card_layout.highs().len();
        let by_fact = g.reshape(g.concat(&facts, 1), &[-1, count as i64, nodes as i64]);
        g.reshape(g.transpose(by_fact, &[0, 2, 1]), &[-1, count as i64])
    }

    /// The fact for each of [`RANK_OFFSETS`], end to end.
    fn related_cards(&self) -> Value {
        let Self { graph: g, structure, nodes, .. } = *self;
        let related = RANK_OFFSETS.into_iter().flat_map(|offset| {
            (0..nodes).map(move |node| {
                let rank = (node % RANKS).checked_add_signed(offset.into()).filter(|&rank| rank < RANKS)?;
                Some(node % CARDS / RANKS * RANKS + rank)
            })
        });
        let [stack, slot] = [self.stack, self.slot].map(|own| g.concat(&RANK_OFFSETS.map(|_| own), 1));
        let place_of_copy = |copy: usize| {
            // A card with no such relative stands in for it.
            let others = related.clone().zip((0..nodes).cycle());
            let others = others.map(|(card, node)| card.map_or(node, |card| copy * CARDS + card));
            let [other_stack, other_slot] =
                [self.stack, self.slot].map(|part| columns(g, part, others.clone()));
            let within = g.add(clip(g, g.sub(other_slot, slot), -NO_PLACE, NO_PLACE), g.scalar(NO_PLACE));
            let is_seen = g.less(other_stack, number(g, structure.rooms.len()));
            let outside = choose(g, is_seen, g.scalar(OTHER_STACK), g.scalar(NO_PLACE));
            choose(g, g.equal(other_stack, stack), within, outside)
        };
        // The places of all copies are the digits of one number, for which a table has the flags.
        let (packs, base) = (structure.map.packs as u32, PLACES.len());
        let places = (1..structure.map.packs).fold(place_of_copy(0), |places, copy| {
            g.add(g.mul(places, number(g, base)), place_of_copy(copy))
        });
        let flags = |places: usize| {
            (0..packs).fold(0, |flags, digit| flags | PLACES[places / base.pow(digit) % base])
        };
        look_up(g, list(g, (0..base.pow(packs)).map(|places| flags(places).into())), places)
    }

    /// `[batch, facts]`, in the order of the structure's `position_layout`.
    pub fn position_facts(&self) -> Value {
        let (g, Structure { map, kinds, .. }) = (self.graph, self.structure);
        let is_of_kind = kinds
            .iter()
            .flat_map(|&own| (0..map.stacks.len()).map(move |kind| f32::from(usize::from(own) == kind)));
        let is_of_kind = g.floats(&[kinds.len(), map.stacks.len()], &is_of_kind.collect::<Vec<_>>());
        let mut facts = vec![g.matmul(g.equal(self.heights, g.scalar(0.0)), is_of_kind)];
        facts.extend(map.counters.iter().map(|&byte| g.slice(g.observation(), 1, byte..byte + 1)));
        let built = g.reshape(g.sum(g.concat(&self.built, 1), 1), &[-1, 1]);
        let seen = g.slice(self.starts, 1, kinds.len()..kinds.len() + 1);
        let unseen = g.relu(g.sub(number(g, self.nodes), g.add(built, seen)));
        // The embedding rounds these down.
        facts.extend([built, unseen].map(|count| g.mul(count, g.scalar(0.25))));
        g.concat(&facts, 1)
    }

    /// For each copy, `[batch, actions]`: the node of the card that each action's pick names, or no node.
    pub fn picked(&self, pick_of: fn(&ActionShape) -> Pick) -> Vec<Value> {
        let Self { graph: g, structure, nodes, .. } = *self;
        let (stacks, none) = (structure.rooms.len(), number(g, nodes));
        let last_slots = g.relu(g.sub(g.slice(self.starts, 1, 1..stacks + 1), g.scalar(1.0)));
        let tops = choose(g, clip(g, self.heights, 0.0, 1.0), take(g, self.node, last_slots), none);
        // These name a card by the node of its first copy.
        let lower = (0..=nodes).map(|node| if node % RANKS == 0 { nodes } else { node % CARDS - 1 });
        let lower = look_up(g, list(g, lower), tops);
        let next = g.add(self.built[0], list(g, (0..CARDS).step_by(RANKS)));
        let next = choose(g, g.less(self.built[0], g.scalar(KING.into())), next, none);
        let fixed = for_each_position(g, list(g, (0..CARDS).chain([nodes])));

        let candidates = g.concat(&[tops, lower, next, fixed], 1);
        let (first_lower, first_next, first_fixed) = (stacks, 2 * stacks, 2 * stacks + 4);
        let of_copy = |copy: usize| {
            let candidate = |action: &ActionShape| match pick_of(action) {
                Pick::Top(first) if copy == 0 => first + action.index,
                Pick::LowerThanTop(first) => first_lower + first + action.index,
                Pick::NextToBuild => first_next + action.index,
                Pick::Rank(rank) => first_fixed + Card::new(action.index, rank).index() - 1,
                Pick::Top(_) | Pick::Nothing => first_fixed + CARDS,
            };
            let first_copies = columns(g, candidates, structure.actions.iter().map(candidate));
            g.min(g.add(first_copies, number(g, copy * CARDS)), none)
        };
        (0..structure.map.packs).map(of_copy).collect()
    }

    /// For some nodes or none: the node that each lies on, or none.
    pub fn beneath(&self, nodes: Value) -> Value {
        let (g, none) = (self.graph, number(self.graph, self.nodes));
        let previous = take(g, self.node, g.relu(g.sub(self.slot, g.scalar(1.0))));
        take(
            g,
            g.concat(&[choose(g, self.is_on_another, previous, none), for_each_position(g, none)], 1),
            nodes,
        )
    }
}
