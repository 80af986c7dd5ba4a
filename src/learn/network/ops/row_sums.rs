//! Sums of chosen rows of a matrix, as one Burn operation.
//!
//! Embedding features, pooling a position's moves and handing a position's vector to its moves are
//! all this operation. Built from `select` and `sum_dim` it would write out every chosen row first.

use std::sync::Arc;

#[cfg(feature = "gpu")]
use burn::backend::Cube;
use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{Tensor, TensorData};
use fearless_simd::dispatch;

use super::RowLists;
use crate::support::simd::level;

/// A row for each list: the sum of the rows of `matrix` that it names.
pub fn sum_rows(matrix: Tensor<2>, lists: RowLists) -> Tensor<2> {
    Tensor::from_dispatch(Dispatch::sum_rows(matrix.into_dispatch(), lists.into()))
}

#[backend_extension(Autodiff, Flex, Cube: cfg(feature = "gpu"))]
trait RowSums: Backend {
    fn sum_rows(matrix: FloatTensor<Self>, lists: Arc<RowLists>) -> FloatTensor<Self>;
}

/// The gradient of [`RowSums::sum_rows`]: each row of `sums` is added to the rows that its list names.
trait RowSpreads: RowSums {
    fn spread_rows(sums: FloatTensor<Self>, lists: &RowLists, rows: usize) -> FloatTensor<Self>;
}

impl RowSums for Flex {
    fn sum_rows(matrix: FlexTensor, lists: Arc<RowLists>) -> FlexTensor {
        run::<false>(&matrix, &lists, lists.count())
    }
}

impl RowSpreads for Flex {
    fn spread_rows(sums: FlexTensor, lists: &RowLists, rows: usize) -> FlexTensor {
        run::<true>(&sums, lists, rows)
    }
}

#[cfg(feature = "gpu")]
impl RowSums for Cube {
    fn sum_rows(matrix: FloatTensor<Self>, lists: Arc<RowLists>) -> FloatTensor<Self> {
        sum_in_parallel::<Self>(matrix, &lists)
    }
}

#[cfg(feature = "gpu")]
impl RowSpreads for Cube {
    fn spread_rows(sums: FloatTensor<Self>, lists: &RowLists, rows: usize) -> FloatTensor<Self> {
        sum_in_parallel::<Self>(sums, &lists.transposed(rows))
    }
}

impl<B: RowSpreads, C: CheckpointStrategy> RowSums for Autodiff<B, C> {
    fn sum_rows(matrix: FloatTensor<Self>, lists: Arc<RowLists>) -> FloatTensor<Self> {
        let (matrix, node) = matrix.into_parts();
        let (rows, sums) = (matrix.shape()[0], B::sum_rows(matrix, lists.clone()));
        match <SpreadGradient as Backward<B, 1>>::prepare::<C>(SpreadGradient, [node])
            .compute_bound()
            .stateful()
        {
            OpsKind::Tracked(step) => step.finish((lists, rows), sums),
            OpsKind::UnTracked(step) => step.finish(sums),
        }
    }
}

#[derive(Debug)]
struct SpreadGradient;

impl<B: RowSpreads> Backward<B, 1> for SpreadGradient {
    type State = (Arc<RowLists>, usize);

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (lists, rows) = ops.state;
        unary::<B, _>(ops.parents, ops.node, gradients, |gradient| B::spread_rows(gradient, &lists, rows));
    }
}

/// The sums by gathering alone, which a GPU does for all numbers at once; its scattering goes through
/// the indices one by one. Lists are padded to one length, and long ones are summed in pieces first.
#[cfg(any(feature = "gpu", test))]
fn sum_in_parallel<B: Backend>(matrix: FloatTensor<B>, lists: &RowLists) -> FloatTensor<B> {
    const PIECE: usize = 32;
    let length = lists.iter().map(<[u32]>::len).fold(1, usize::max);
    if length > PIECE {
        let (mut pieces, mut bounds) = (RowLists::default(), vec![0]);
        for list in lists.iter() {
            list.chunks(PIECE).for_each(|piece| pieces.push(piece.iter().copied()));
            bounds.push(pieces.count() as u32);
        }
        return sum_in_parallel::<B>(sum_in_parallel::<B>(matrix, &pieces), &RowLists::consecutive(&bounds));
    }
    let ([rows, width], device) = (matrix.shape().dims(), matrix.device());
    let zeros = B::float_zeros([1, width].into(), &device, matrix.dtype().into());
    let padded = lists.iter().flat_map(|list| {
        (0..length).map(move |place| list.get(place).map_or(rows as i32, |&row| row as i32))
    });
    let indices = B::int_from_data(TensorData::new(padded.collect(), [lists.count() * length]), &device);
    let chosen = B::float_select(B::float_cat(vec![matrix, zeros], 0), 0, indices);
    let sums = B::float_sum_dim(B::float_reshape(chosen, [lists.count(), length, width].into()), 1);
    B::float_reshape(sums, [lists.count(), width].into())
}

fn run<const BACKWARD: bool>(input: &FlexTensor, lists: &RowLists, output_rows: usize) -> FlexTensor {
    let (input, width) = (input.to_contiguous(), input.shape()[1]);
    let input: &[f32] = input.as_slice().expect("the tensor is contiguous");
    let mut output = vec![0.0; output_rows * width];
    dispatch!(level(), _simd => move_rows::<BACKWARD>(input, &mut output, lists, width));
    FlexTensor::from_data(TensorData::new(output, [output_rows, width]))
}

/// Sets each row of `output` to the sum of its list's rows of `input` or, `BACKWARD`, adds each row of
/// `input` to its list's rows of `output`.
#[inline(always)]
pub fn move_rows<const BACKWARD: bool>(input: &[f32], output: &mut [f32], lists: &RowLists, width: usize) {
    // The widest strips first, so that their sums stay in registers.
    let done = strips::<BACKWARD, 64>(input, output, lists, width, 0);
    let done = strips::<BACKWARD, 32>(input, output, lists, width, done);
    let done = strips::<BACKWARD, 16>(input, output, lists, width, done);
    strips::<BACKWARD, 1>(input, output, lists, width, done);
}

/// Does as many strips of `N` columns as fit from `column` on, and returns the first column left.
#[inline(always)]
fn strips<const BACKWARD: bool, const N: usize>(
    input: &[f32],
    output: &mut [f32],
    lists: &RowLists,
    width: usize,
    mut column: usize,
) -> usize {
    while column + N <= width {
        let strip = |row: usize| row * width + column..row * width + column + N;
        for (index, list) in lists.iter().enumerate() {
            let mut sum = [0.0; N];
            if BACKWARD {
                sum.copy_from_slice(&input[strip(index)]);
                for &row in list {
                    add::<N>(&mut output[strip(row as usize)], &sum);
                }
            } else {
                for &row in list {
                    add::<N>(&mut sum, &input[strip(row as usize)]);
                }
                output[strip(index)].copy_from_slice(&sum);
            }
        }
        column += N;
    }
    column
}

#[inline(always)]
fn add<const N: usize>(sum: &mut [f32], addend: &[f32]) {
    let (sum, addend) = (&mut sum[..N], &addend[..N]);
    for index in 0..N {
        sum[index] += addend[index];
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::{Device, IndexingUpdateOp, Int};

    use super::*;
    use crate::Random;
    use crate::learn::network::numbers;

    fn by_scattering(matrix: Tensor<2>, lists: &RowLists) -> Tensor<2> {
        let (device, [_, width]) = (matrix.device(), matrix.dims());
        let indices = |indices: Vec<i32>| Tensor::<1, Int>::from_data(indices.as_slice(), &device);
        let chosen = matrix.select(0, indices(lists.rows.iter().map(|&row| row as i32).collect()));
        let targets =
            lists.iter().zip(0..).flat_map(|(list, target)| std::iter::repeat_n(target, list.len()));
        Tensor::zeros([lists.count(), width], &device).select_assign(
            0,
            indices(targets.collect()),
            chosen,
            IndexingUpdateOp::Add,
        )
    }

    #[test]
    fn gathering_alone_gives_the_same_sums_and_gradients() {
        let (mut random, mut lists) = (Random::new(2), RowLists::default());
        for length in [3, 0, 32, 33, 1500, 1] {
            lists.push((0..length).map(|_| random.below(9) as u32));
        }
        let mut matrix = |rows: usize| {
            FlexTensor::from_data(TensorData::new(
                (0..rows * 5).map(|_| random.below(9) as f32).collect(),
                [rows, 5],
            ))
        };
        let (table, gradient) = (matrix(10), matrix(6));
        assert_eq!(
            sum_in_parallel::<Flex>(table.clone(), &lists).into_data(),
            run::<false>(&table, &lists, 6).into_data()
        );
        assert_eq!(
            sum_in_parallel::<Flex>(gradient.clone(), &lists.transposed(10)).into_data(),
            run::<true>(&gradient, &lists, 10).into_data()
        );
    }

    #[test]
    fn sums_and_gradients_equal_those_of_burns_own_operations() {
        let (device, mut random) = (Device::flex().autodiff(), Random::new(1));
        let mut matrix = |rows: usize, width: usize| {
            let values: Vec<f32> = (0..rows * width).map(|_| random.fraction() - 0.5).collect();
            Tensor::<2>::from_data(TensorData::new(values, [rows, width]), &device)
        };
        let lists = RowLists { rows: vec![4, 0, 4, 2, 1, 1, 3], bounds: vec![0, 3, 3, 4, 7] };
        for width in [1, 16, 64, 179] {
            let (table, weights) = (matrix(6, width), matrix(4, width));
            let results = |operation: &dyn Fn(Tensor<2>) -> Tensor<2>| {
                let table = table.clone().require_grad();
                let sums = operation(table.clone());
                let gradient = table.grad(&(sums.clone() * weights.clone()).sum().backward()).unwrap();
                [numbers(sums).unwrap(), numbers(gradient).unwrap()].concat()
            };
            let ours = results(&|table| sum_rows(table, lists.clone()));
            let burns = results(&|table| by_scattering(table, &lists));
            assert_eq!(ours.len(), 10 * width);
            assert!(ours.iter().zip(&burns).all(|(a, b)| (a - b).abs() < 1e-6), "width {width}");
        }
    }
}
