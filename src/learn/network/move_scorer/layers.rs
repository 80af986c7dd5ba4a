//! The move scorer's large layers, in ordinary tensor operations and as one kernel for the CPU.

use std::sync::Arc;

use burn::tensor::Tensor;
use burn::tensor::activation::relu;
use fearless_simd::prelude::*;
use fearless_simd::{dispatch, f32x16};

use crate::learn::network::ops::kernel::{self, Kernel, Matrix};
use crate::learn::network::ops::products::{LANES, add_product, add_transposed_product};
use crate::learn::network::ops::{move_rows, multiply_rows};
use crate::learn::network::{Batch, RowLists, TableLayout, sum_rows};
use crate::support::simd::level;

/// The moves that the kernel takes at a time. Their vectors then stay in the first cache.
const BLOCK: usize = 32;

/// Each legal move's logit, and each position's hidden units before their bias.
///
/// The inputs are the positions' vectors, the moves' table, the hidden layers' weights and the logit's. The
/// hidden weights are those for a move's vector and, under them if the positions' units are wanted, those
/// for a position's vector and for the sum of its moves' vectors.
pub fn score(inputs: [Tensor<2>; 4], layout: &Arc<TableLayout>, batch: &Batch) -> Scores {
    let ([positions, width], [rows, units]) = (inputs[0].dims(), inputs[2].dims());
    if !kernel::is_on_cpu(&inputs[0]) || width % LANES != 0 || units % LANES != 0 {
        return plain(inputs, layout, batch);
    }
    let (bytes, owners) = (bytes_of(batch).to_vec(), batch.owners().to_vec());
    let all = kernel::apply(Arc::new(Moves { layout: layout.clone(), bytes, owners }), inputs);
    if rows == width {
        return (all, None);
    }
    let summaries = all.clone().narrow(0, 0, positions * units).reshape([positions, units]);
    (all.narrow(0, positions * units, batch.owners().len()), Some(summaries))
}

type Scores = (Tensor<1>, Option<Tensor<2>>);

fn plain([positions, table, hidden, logit]: [Tensor<2>; 4], layout: &TableLayout, batch: &Batch) -> Scores {
    let hidden = hidden.split(positions.dims()[1], 0);
    let lookups = layout.lookups(bytes_of(batch));
    let moves = relu(sum_rows(table, lookups) + batch.repeat_for_moves(positions.clone()));
    let logits = multiply_rows(relu(multiply_rows(moves.clone(), hidden[0].clone())), logit);
    let summaries = (hidden.len() > 1).then(|| {
        let pooled = sum_rows(moves, RowLists::consecutive(batch.bounds()));
        multiply_rows(relu(positions), hidden[1].clone()) + multiply_rows(pooled, hidden[2].clone())
    });
    (logits.flatten(0, 1), summaries)
}

/// Where an encoding does not describe moves, a move's one byte is its action.
fn bytes_of(batch: &Batch) -> &[u8] {
    if batch.spec().per_move.is_empty() { batch.actions() } else { batch.move_bytes() }
}

/// [`plain`] as a kernel. Its result is the positions' units and then the logits. It keeps the
/// positions' [summary inputs](summary_inputs), and then each block's vectors and hidden units.
#[derive(Debug)]
struct Moves {
    layout: Arc<TableLayout>,
    bytes: Vec<u8>,
    owners: Vec<u32>,
}

impl Moves {
    /// Each block's bytes and owners.
    #[inline(always)]
    fn blocks(&self) -> impl Iterator<Item = (&[u8], &[u32])> {
        self.bytes.chunks(BLOCK * self.layout.highs().len()).zip(self.owners.chunks(BLOCK))
    }
}

/// Adds a row for each position: its rectified vector, and zeros to which its moves' vectors are added.
#[inline(always)]
fn summary_inputs(positions: Matrix, rows: &mut Vec<f32>) {
    for vector in positions.numbers.chunks_exact(positions.width) {
        rows.extend(vector.iter().map(|&number| if number <= 0.0 { 0.0 } else { number }));
        rows.resize(rows.len() + vector.len(), 0.0);
    }
}

impl Kernel for Moves {
    fn forward(
        &self,
        [positions, table, hidden, logit]: [Matrix; 4],
        kept: Option<&mut Vec<f32>>,
    ) -> Vec<f32> {
        let (width, units, is_kept) = (table.width, hidden.width, kept.is_some());
        let [move_weights, summary_weights] = hidden.split_at_row(width);
        let summarised = if summary_weights.numbers.is_empty() { 0 } else { positions.numbers.len() / width };
        let (mut scratch, mut lookups) = (Vec::new(), RowLists::default());
        let (layers, first_block) = (kept.unwrap_or(&mut scratch), summarised * 2 * width);
        layers.reserve_exact(first_block + if is_kept { self.owners.len() } else { BLOCK } * (width + units));
        let mut result = vec![0.0; summarised * units + self.owners.len()];
        let (summaries, logits) = result.split_at_mut(summarised * units);
        dispatch!(level(), simd => {
            summary_inputs(positions.split_at_row(summarised)[0], layers);
            for ((bytes, owners), logits) in self.blocks().zip(logits.chunks_mut(BLOCK)) {
                let start = if is_kept { layers.len() } else { first_block };
                layers.truncate(start);
                layers.resize(start + owners.len() * (width + units), 0.0);
                let (pooled, block) = layers.split_at_mut(start);
                let (vectors, hidden) = block.split_at_mut(owners.len() * width);
                self.layout.look_up(bytes, &mut lookups);
                move_rows::<false>(table.numbers, vectors, &lookups, width);
                for (vector, &owner) in vectors.chunks_exact_mut(width).zip(owners) {
                    let owner = owner as usize;
                    for column in (0..width).step_by(LANES) {
                        let own = load(simd, vector, column) + load(simd, positions.numbers, owner * width + column);
                        let own = where_positive(own, own);
                        store(own, vector, column);
                        if summarised > 0 {
                            add(own, pooled, (2 * owner + 1) * width + column);
                        }
                    }
                }
                add_product(simd, hidden, vectors, move_weights.numbers, units);
                for (hidden, result) in hidden.chunks_exact(units).zip(logits) {
                    let mut sums = f32x16::splat(simd, 0.0);
                    for column in (0..units).step_by(LANES) {
                        let hidden = load(simd, hidden, column);
                        sums += where_positive(hidden, hidden) * load(simd, logit.numbers, column);
                    }
                    *result = sums.reduce_sum();
                }
            }
            add_product(simd, summaries, &layers[..first_block], summary_weights.numbers, units);
        });
        result
    }

    fn backward(&self, inputs: [Matrix; 4], kept: &[f32], gradient: &[f32]) -> [Vec<f32>; 4] {
        let [positions, table, hidden, logit] = inputs;
        let (width, units) = (table.width, hidden.width);
        let [moves_back, summary_back] = hidden.split_at_row(width).map(Matrix::transposed);
        let (of_summaries, of_logits) = gradient.split_at(gradient.len() - self.owners.len());
        let (summary_inputs, blocks) = kept.split_at(of_summaries.len() / units * 2 * width);
        let mut of_inputs = inputs.map(|input| vec![0.0; input.numbers.len()]);
        let [of_positions, of_table, of_hidden, of_logit] = &mut of_inputs;
        let (of_move_weights, of_summary_weights) = of_hidden.split_at_mut(width * units);
        let mut of_summary_inputs = vec![0.0; 2 * positions.numbers.len()];
        let (mut scratch, mut lookups) = (vec![0.0; BLOCK * (width + units)], RowLists::default());
        let blocks = self.blocks().zip(of_logits.chunks(BLOCK)).zip(blocks.chunks(BLOCK * (width + units)));
        dispatch!(level(), simd => {
            // In blocks too, since a transposed product reads its matrix many times.
            let rows = summary_inputs.chunks(BLOCK * 2 * width).zip(of_summary_inputs.chunks_mut(BLOCK * 2 * width));
            for ((rows, of_rows), of_summaries) in rows.zip(of_summaries.chunks(BLOCK * units)) {
                add_transposed_product(simd, of_summary_weights, rows, of_summaries, units);
                add_product(simd, of_rows, of_summaries, &summary_back, 2 * width);
            }
            for (row, vector) in positions.numbers.chunks_exact(width).enumerate() {
                for column in (0..width).step_by(LANES) {
                    let of_rectified = load(simd, &of_summary_inputs, 2 * row * width + column);
                    store(where_positive(load(simd, vector, column), of_rectified), of_positions, row * width + column);
                }
            }
            for (((bytes, owners), of_logits), block) in blocks {
                let (vectors, hidden) = block.split_at(owners.len() * width);
                let (of_vectors, of_units) = scratch[..block.len()].split_at_mut(vectors.len());
                for column in (0..units).step_by(LANES) {
                    let (weights, mut sums) = (load(simd, logit.numbers, column), f32x16::splat(simd, 0.0));
                    for (row, &of_result) in of_logits.iter().enumerate() {
                        let hidden = load(simd, hidden, row * units + column);
                        sums += where_positive(hidden, hidden * of_result);
                        store(where_positive(hidden, weights * of_result), of_units, row * units + column);
                    }
                    add(sums, of_logit, column);
                }
                of_vectors.fill(0.0);
                add_product(simd, of_vectors, of_units, &moves_back, width);
                for (row, &owner) in owners.iter().enumerate() {
                    let owner = owner as usize;
                    for column in (0..width).step_by(LANES) {
                        let of_pooled = load(simd, &of_summary_inputs, (2 * owner + 1) * width + column);
                        let total = load(simd, of_vectors, row * width + column) + of_pooled;
                        let total = where_positive(load(simd, vectors, row * width + column), total);
                        store(total, of_vectors, row * width + column);
                        add(total, of_positions, owner * width + column);
                    }
                }
                add_transposed_product(simd, of_move_weights, vectors, of_units, units);
                self.layout.look_up(bytes, &mut lookups);
                move_rows::<true>(of_vectors, of_table, &lookups, width);
            }
        });
        of_inputs
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, numbers: &[f32], first: usize) -> f32x16<S> {
    f32x16::from_slice(simd, &numbers[first..][..LANES])
}

#[inline(always)]
fn store<S: Simd>(vector: f32x16<S>, numbers: &mut [f32], first: usize) {
    vector.store_slice(&mut numbers[first..][..LANES]);
}

#[inline(always)]
fn add<S: Simd>(vector: f32x16<S>, numbers: &mut [f32], first: usize) {
    store(load(vector.simd, numbers, first) + vector, numbers, first);
}

/// `value`, but 0 where `gate` is at most 0. A NaN passes, so that a broken network is noticed.
#[inline(always)]
fn where_positive<S: Simd>(gate: f32x16<S>, value: f32x16<S>) -> f32x16<S> {
    gate.simd_le(0.0).select(f32x16::splat(gate.simd, 0.0), value)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::games::tournament::Rules;
    use crate::{BatchEnv, EnvConfig, Tournament};

    #[test]
    fn results_and_gradients_equal_those_of_burns_own_operations() {
        let env = BatchEnv::<Tournament>::new(Rules::STANDARD, EnvConfig::default(), 50).unwrap();
        let (seen, layout) = (env.buffers(), Arc::new(TableLayout::new(env.spec().per_move)));
        let batch = Batch::from_arrays(env.spec(), seen.observations.view(), seen.masks.view()).unwrap();
        assert!(batch.owners().len() > 2 * BLOCK && !batch.owners().len().is_multiple_of(BLOCK));
        let joined = |(logits, summaries): Scores| {
            Tensor::cat(
                std::iter::once(logits).chain(summaries.map(|units| units.flatten(0, 1))).collect(),
                0,
            )
        };
        for (width, hidden, layers) in [(64, 32, 3), (112, 16, 3), (16, 48, 1)] {
            kernel::assert_agree(
                [[50, width], [layout.rows(), width], [layers * width, hidden], [hidden, 1]],
                [&|inputs| joined(score(inputs, &layout, &batch)), &|inputs| {
                    joined(plain(inputs, &layout, &batch))
                }],
            );
        }
    }
}
