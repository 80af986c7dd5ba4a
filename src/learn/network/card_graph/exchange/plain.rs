//! The exchange in ordinary tensor operations, for devices other than the CPU.

use burn::tensor::Tensor;
use burn::tensor::activation::relu;

use super::{
    FROM_COPIES, FROM_HIGHER, FROM_LOWER, FROM_OVER, FROM_UNDER, LANES, Nodes, OWN, RESTING_GATES, SIGNALS,
    STACK_GATE, SUIT_GATE,
};
use crate::learn::network::{RowLists, sum_rows};

const RANKS: usize = 13;
const CARDS: usize = 52;

/// By row: the row that comes before it in its chain.
type Links = Vec<Option<u32>>;

pub fn exchange(
    cards: Tensor<2>,
    shifts: Tensor<2>,
    send: Tensor<2>,
    receive: Tensor<2>,
    nodes: &Nodes,
) -> Tensor<2> {
    received(cards.clone().matmul(send), shifts, nodes).matmul(receive) + cards
}

fn received(signals: Tensor<2>, shifts: Tensor<2>, nodes: &Nodes) -> Tensor<2> {
    let ([count, width], positions) = (signals.dims(), nodes.bounds.len() - 1);
    let heads = width / (SIGNALS * LANES);
    let owners: Vec<u32> = nodes
        .bounds
        .windows(2)
        .zip(0..)
        .flat_map(|(ends, position)| (ends[0]..ends[1]).map(move |_| position))
        .collect();
    let signals = (signals + sum_rows(shifts, RowLists::of_equal_length(owners.clone(), 1)))
        .reshape([count, heads, SIGNALS, LANES]);
    let signal = |group: usize| signals.clone().narrow(2, group, 1).reshape([count, heads * LANES]);
    let resting =
        Tensor::<1>::from_floats(RESTING_GATES.repeat(heads).as_slice(), &signals.device()).unsqueeze::<2>();
    let gate = |signal: Tensor<2>| (signal + resting.clone()).clamp(0.0, 1.0);

    let under: Links = (0..count).map(|node| (!nodes.is_bottom[node]).then(|| node as u32 - 1)).collect();
    let over: Links = (1..=count)
        .map(|next| nodes.is_bottom.get(next).is_some_and(|is_bottom| !is_bottom).then_some(next as u32))
        .collect();
    let along_stack = |group, links| scan(relu(signal(group)), gate(signal(STACK_GATE)), links);

    // Every position has a row for each of the 52 cards.
    let rows = nodes
        .cards
        .iter()
        .zip(owners)
        .map(|(card, position)| position * CARDS as u32 + u32::from(card.code()) - 1);
    let of_card = RowLists::of_equal_length(rows.collect(), 1);
    let copies = of_card.transposed(positions * CARDS);
    let by_card = |signal| sum_rows(signal, copies.clone());
    let along_suit = |group, end_rank: usize, step: i32| {
        let links =
            (0..positions * CARDS).map(|row| (row % RANKS != end_rank).then(|| (row as i32 + step) as u32));
        sum_rows(
            scan(by_card(relu(signal(group))), gate(by_card(signal(SUIT_GATE))), links.collect()),
            of_card.clone(),
        )
    };

    let received = [
        relu(signal(OWN)),
        along_stack(FROM_UNDER, under),
        along_stack(FROM_OVER, over),
        along_suit(FROM_LOWER, 0, -1),
        along_suit(FROM_HIGHER, RANKS - 1, 1),
        sum_rows(by_card(relu(signal(FROM_COPIES))), of_card.clone()),
    ];
    Tensor::cat(received.map(|group| group.reshape([count, heads, LANES])).to_vec(), 2).flatten(1, 2)
}

/// What reaches each row along its chain. Each pass doubles the reach, and works on all rows at once.
fn scan(messages: Tensor<2>, gates: Tensor<2>, mut links: Links) -> Tensor<2> {
    let follow = |rows: Tensor<2>, links: &Links| {
        let mut lists = RowLists::default();
        links.iter().for_each(|&link| lists.push(link));
        sum_rows(rows, lists)
    };
    let (mut received, mut gates) = (follow(messages, &links), follow(gates, &links));
    while links.iter().any(Option::is_some) {
        received = received.clone() + gates.clone() * follow(received, &links);
        gates = gates.clone() * follow(gates, &links);
        links = links.iter().map(|link| links[(*link)? as usize]).collect();
    }
    received
}
