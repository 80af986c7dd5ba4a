//! What `reader.rs` does, as ONNX operators on floats: from `board` bytes to sorted cards and their facts.
//!
//! Every position has a row for each card of the game. The seen cards come first, and the other rows are zeros.

use super::super::facts::{
    ActionShape, DIRECTLY_OVER, DIRECTLY_UNDER, ELSEWHERE, MOST_IN_STACK, OVER, RANK_OFFSETS, Structure,
    UNDER, cards,
};
use crate::board_map::{Cards, Foundations, Pick};
use crate::card::{Card, KING};
use crate::learn::network::onnx::{DataType, Graph, Value};

/// Above any level.
const CEILING: f32 = 256.0;

/// A batch's tables. A *column* is `[batch, nodes, 1]`.
pub struct Table<'a> {
    graph: &'a Graph,
    structure: &'a Structure,
    /// `[batch, size, 1]`.
    bytes: Value,
    pub nodes: usize,
    /// A column of 1 for a seen card.
    pub is_seen: Value,
    /// A column of 1 for a seen card that lies on another.
    pub is_on_another: Value,
    /// `[batch, nodes, 52]`: 1 for the node's card.
    pub card: Value,
    code: Value,
    rank: Value,
    stack: Value,
    level: Value,
    under: Value,
    over: Value,
    /// `[batch, stacks, 1]`: the seen cards in each.
    heights: Value,
    /// For each set of foundations, `[batch, 4, 1]`.
    built: Vec<Value>,
}

/// A constant matrix from a formula of the row and the column.
fn matrix(graph: &Graph, rows: usize, columns: usize, entry: impl Fn(usize, usize) -> f32) -> Value {
    let entries: Vec<f32> =
        (0..rows * columns).map(|index| entry(index / columns, index % columns)).collect();
    graph.floats(&[rows, columns], &entries)
}

fn column(graph: &Graph, rows: usize, entry: impl Fn(usize) -> f32) -> Value {
    matrix(graph, rows, 1, |row, _| entry(row))
}

fn counting_row(graph: &Graph, first: usize, count: usize) -> Value {
    matrix(graph, 1, count, |_, index| (first + index) as f32)
}

pub fn flipped(graph: &Graph, matrices: Value) -> Value {
    graph.transpose(matrices, &[0, 2, 1])
}

impl<'a> Table<'a> {
    pub fn new(graph: &'a Graph, structure: &'a Structure) -> Self {
        let (Structure { map, rooms, .. }, g) = (structure, graph);
        let bytes = g.reshape(g.cast(g.observation(), DataType::Float), &[-1, g.spec().size() as i64, 1]);
        let run = |first: usize, count: usize| g.slice(bytes, 1, first..first + count);
        // By place or by card, in the order of the bytes.
        let [code, stack, level] = match map.cards {
            Cards::ByPlace => {
                let places: Vec<_> = rooms
                    .iter()
                    .enumerate()
                    .flat_map(|(stack, &room)| (0..room).map(move |level| [stack, level]))
                    .collect();
                let [stack, level] =
                    [0, 1].map(|part| column(g, places.len(), |place| places[place][part] as f32));
                [run(0, places.len()), stack, level]
            }
            Cards::ByCard { stack_byte, level_byte } => {
                [column(g, 52, |card| card as f32 + 1.0), run(stack_byte, 52), run(level_byte, 52)]
            }
        };
        let is_card = g.mul(g.less(g.scalar(0.0), code), g.less(code, g.scalar(Card::UNSEEN.code().into())));
        let is_seen = g.mul(is_card, g.less(stack, g.scalar(rooms.len() as f32)));
        let in_stack = g.mul(g.equal(stack, counting_row(g, 0, rooms.len())), is_seen);
        let heights = g.matmul(flipped(g, in_stack), is_seen);
        let starts = g.matmul(
            matrix(g, rooms.len(), rooms.len(), |stack, earlier| f32::from(earlier < stack)),
            heights,
        );
        let headroom = g.sub(g.scalar(CEILING), level);
        let under = g.sub(g.matmul(in_stack, flipped(g, g.max(g.mul(in_stack, headroom), 1))), headroom);
        let over = g.sub(g.sub(g.matmul(in_stack, heights), under), g.scalar(1.0));

        let nodes = usize::from(cards(map));
        let place = flipped(g, g.add(g.matmul(in_stack, starts), under));
        let sorting = g.equal(column(g, nodes, |node| node as f32), place);
        let sorted = g.matmul(
            sorting,
            g.concat(&[code, stack, level, under, over, is_seen].map(|part| g.mul(part, is_seen)), 2),
        );
        let [code, stack, level, under, over, is_seen] =
            std::array::from_fn(|part| g.slice(sorted, 2, part..part + 1));
        let card = g.equal(code, counting_row(g, 1, 52));

        let built = map.foundations.iter().map(|&foundations| match (foundations, map.cards) {
            (Foundations::Up(byte) | Foundations::Down(byte), _) => run(byte, 4),
            (Foundations::AsStack(number), Cards::ByCard { stack_byte, .. }) => g.matmul(
                matrix(g, 4, 52, |suit, card| f32::from(card / 13 == suit)),
                g.equal(run(stack_byte, 52), g.scalar(number.into())),
            ),
            (Foundations::AsStack(_), Cards::ByPlace) => g.mul(run(0, 4), g.scalar(0.0)),
        });
        Self {
            graph,
            structure,
            bytes,
            nodes,
            is_seen,
            is_on_another: g.less(g.scalar(0.0), under),
            card,
            code,
            rank: g.matmul(card, column(g, 52, |card| (card % 13 + 1) as f32)),
            stack,
            level,
            under,
            over,
            heights,
            built: built.collect(),
        }
    }

    /// `[batch, nodes, facts]`, in the order of the structure's `card_layout`.
    pub fn card_facts(&self) -> Value {
        let Self { graph: g, structure, nodes, rank, stack, level, under, over, is_seen, .. } = *self;
        let kinds = &structure.kinds;
        let first_of_kind = g.matmul(
            g.equal(stack, counting_row(g, 0, kinds.len())),
            column(g, kinds.len(), |stack| (kinds[stack] * (MOST_IN_STACK + 1)).into()),
        );
        let by_kind = |count| g.add(first_of_kind, g.apply("Min", &[count, g.scalar(MOST_IN_STACK.into())]));
        let before = g.mul(column(g, nodes, |node| node as f32), is_seen);
        let mut facts = vec![rank, stack, by_kind(over), by_kind(under), g.sub(level, under), before];

        let suit = g.matmul(self.card, matrix(g, 52, 4, |card, suit| f32::from(card / 13 == suit)));
        let built: Vec<Value> = self.built.iter().map(|&built| g.matmul(suit, built)).collect();
        for (foundations, &built) in structure.map.foundations.iter().zip(&built) {
            let rank = if let Foundations::Down(_) = foundations {
                g.sub(g.scalar((KING + 1).into()), rank)
            } else {
                rank
            };
            facts.push(g.sub(g.add(rank, g.scalar(KING.into())), built));
        }
        facts.push(g.apply("Sum", &built));

        // By node and other node.
        let same_stack = g.equal(stack, flipped(g, stack));
        type Holds = fn(usize, usize) -> bool;
        let in_own_stack: [(u8, Holds); 4] = [
            (OVER, |node, other| other > node),
            (UNDER, |node, other| other < node),
            (DIRECTLY_OVER, |node, other| other == node + 1),
            (DIRECTLY_UNDER, |node, other| other + 1 == node),
        ];
        let places = in_own_stack.map(|(flag, holds)| {
            g.mul(
                same_stack,
                matrix(g, nodes, nodes, |node, other| f32::from(flag * u8::from(holds(node, other)))),
            )
        });
        let elsewhere = g.mul(g.sub(g.scalar(1.0), same_stack), g.scalar(ELSEWHERE.into()));
        facts.extend(RANK_OFFSETS.map(|offset| {
            let relation = matrix(g, 52, 52, |card, other| {
                f32::from(card / 13 == other / 13 && other as i8 - card as i8 == offset)
            });
            let is_related = g.matmul(g.matmul(self.card, relation), flipped(g, self.card));
            let flags: Vec<Value> =
                places.iter().chain([&elsewhere]).map(|&place| g.max(g.mul(is_related, place), 2)).collect();
            g.apply("Sum", &flags)
        }));
        g.concat(&facts, 2)
    }

    /// `[batch, 1, facts]`, in the order of the structure's `position_layout`.
    pub fn position_facts(&self) -> Value {
        let (g, Structure { map, kinds, .. }) = (self.graph, self.structure);
        let of_kind = matrix(g, map.stacks.len(), kinds.len(), |kind, stack| {
            f32::from(usize::from(kinds[stack]) == kind)
        });
        let mut facts = vec![g.matmul(of_kind, g.equal(self.heights, g.scalar(0.0)))];
        facts.extend(map.counters.iter().map(|&byte| g.slice(self.bytes, 1, byte..byte + 1)));
        let total = |column| g.reshape(g.sum(column, 1), &[-1, 1, 1]);
        let built = total(g.concat(&self.built, 1));
        let unseen = g.sub(g.sub(g.scalar(self.nodes as f32), built), total(self.is_seen));
        // The embedding rounds these down.
        facts.extend([built, unseen].map(|count| g.mul(count, g.scalar(0.25))));
        flipped(g, g.concat(&facts, 1))
    }

    /// `[batch, actions, nodes]`: 1 for the card that each action's pick names.
    pub fn picked(&self, pick_of: fn(&ActionShape) -> Pick) -> Value {
        let Self { graph: g, structure, code, rank, stack, over, is_seen, .. } = *self;
        let (actions, stacks) = (structure.actions.len(), structure.kinds.len());
        let by_action = |columns: usize, entry: &dyn Fn(Pick, usize, usize) -> f32| {
            matrix(g, actions, columns, |action, column| {
                entry(pick_of(&structure.actions[action]), structure.actions[action].index, column)
            })
        };
        let is_top = g.mul(is_seen, g.equal(over, g.scalar(0.0)));
        let tops = flipped(g, g.mul(g.equal(stack, counting_row(g, 0, stacks)), is_top));
        let as_top = g.matmul(
            by_action(stacks, &|pick, nth, stack| {
                f32::from(matches!(pick, Pick::Top(first) if first + nth == stack))
            }),
            tops,
        );

        let lower = g.matmul(tops, g.mul(g.sub(code, g.scalar(1.0)), g.less(g.scalar(1.0), rank)));
        let next = g.mul(
            g.add(self.built[0], column(g, 4, |suit| Card::new(suit, 1).code().into())),
            g.less(self.built[0], g.scalar(KING.into())),
        );
        let codes = [
            g.matmul(
                by_action(stacks, &|pick, nth, stack| {
                    f32::from(matches!(pick, Pick::LowerThanTop(first) if first + nth == stack))
                }),
                lower,
            ),
            g.matmul(
                by_action(4, &|pick, nth, suit| f32::from(matches!(pick, Pick::NextToBuild) && nth == suit)),
                next,
            ),
            by_action(1, &|pick, nth, _| {
                if let Pick::Rank(rank) = pick { Card::new(nth, rank).code().into() } else { 0.0 }
            }),
        ];
        g.add(as_top, g.mul(g.equal(g.apply("Sum", &codes), flipped(g, code)), flipped(g, is_seen)))
    }
}
