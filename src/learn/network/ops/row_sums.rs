//! Sums of chosen rows of a matrix, as one Burn operation.
//!
//! Embedding features, pooling a position's moves and handing a position's vector to its moves are
//! all this operation. Built from `select` and `sum_dim` it would write out every chosen row first.

use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind, unary};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{Device, IndexingUpdateOp, Int, Tensor, TensorData};
use fearless_simd::{Level, dispatch};

/// Lists of row numbers, end to end.
#[derive(Clone, Debug)]
pub struct RowLists {
    rows: Vec<u32>,
    bounds: Vec<u32>,
}

impl Default for RowLists {
    fn default() -> Self {
        Self { rows: Vec::new(), bounds: vec![0] }
    }
}

impl RowLists {
    /// Adds a list, which may be empty.
    pub fn push(&mut self, rows: impl IntoIterator<Item = u32>) {
        self.rows.extend(rows);
        self.bounds.push(self.rows.len() as u32);
    }

    /// `rows` cut into lists of `length`.
    pub fn of_equal_length(rows: Vec<u32>, length: usize) -> Self {
        let bounds = (0..=rows.len() as u32).step_by(length).collect();
        Self { rows, bounds }
    }

    /// The lists of consecutive rows from each of `bounds`, which start at 0, to the next.
    pub fn consecutive(bounds: &[u32]) -> Self {
        Self { rows: (0..bounds[bounds.len() - 1]).collect(), bounds: bounds.to_vec() }
    }

    /// For each of `rows` rows, the lists that name it.
    pub fn transposed(&self, rows: usize) -> Self {
        let mut bounds = vec![0; rows + 1];
        self.rows.iter().for_each(|&row| bounds[row as usize + 1] += 1);
        (0..rows).for_each(|row| bounds[row + 1] += bounds[row]);
        let (mut next, mut lists) = (bounds.clone(), vec![0; self.rows.len()]);
        for (list, index) in self.iter().zip(0..) {
            for &row in list {
                lists[next[row as usize] as usize] = index;
                next[row as usize] += 1;
            }
        }
        Self { rows: lists, bounds }
    }

    fn count(&self) -> usize {
        self.bounds.len() - 1
    }

    #[inline(always)]
    fn iter(&self) -> impl Iterator<Item = &[u32]> {
        self.bounds.windows(2).map(|ends| &self.rows[ends[0] as usize..ends[1] as usize])
    }
}

/// A row for each list: the sum of the rows of `matrix` that it names.
pub fn sum_rows(matrix: Tensor<2>, lists: RowLists) -> Tensor<2> {
    if matrix.device().without_autodiff() == Device::flex() {
        Tensor::from_dispatch(Dispatch::sum_rows(matrix.into_dispatch(), lists.into()))
    } else {
        sum_rows_on_any_device(matrix, &lists)
    }
}

fn sum_rows_on_any_device(matrix: Tensor<2>, lists: &RowLists) -> Tensor<2> {
    let (device, [_, width]) = (matrix.device(), matrix.dims());
    let indices = |indices: Vec<i32>| Tensor::<1, Int>::from_data(indices.as_slice(), &device);
    let chosen = matrix.select(0, indices(lists.rows.iter().map(|&row| row as i32).collect()));
    let targets = lists.iter().zip(0..).flat_map(|(list, target)| std::iter::repeat_n(target, list.len()));
    Tensor::zeros([lists.count(), width], &device).select_assign(
        0,
        indices(targets.collect()),
        chosen,
        IndexingUpdateOp::Add,
    )
}

#[backend_extension(Autodiff, Flex)]
trait RowSums: Backend {
    fn sum_rows(matrix: FloatTensor<Self>, lists: Arc<RowLists>) -> FloatTensor<Self>;
}

impl RowSums for Flex {
    fn sum_rows(matrix: FlexTensor, lists: Arc<RowLists>) -> FlexTensor {
        run::<false>(&matrix, &lists, lists.count())
    }
}

impl<C: CheckpointStrategy> RowSums for Autodiff<Flex, C> {
    fn sum_rows(matrix: FloatTensor<Self>, lists: Arc<RowLists>) -> FloatTensor<Self> {
        let (matrix, node) = matrix.into_parts();
        let sums = Flex::sum_rows(matrix.clone(), lists.clone());
        match SpreadGradient.prepare::<C>([node]).compute_bound().stateful() {
            OpsKind::Tracked(step) => step.finish((lists, matrix.shape()[0]), sums),
            OpsKind::UnTracked(step) => step.finish(sums),
        }
    }
}

#[derive(Debug)]
struct SpreadGradient;

impl Backward<Flex, 1> for SpreadGradient {
    type State = (Arc<RowLists>, usize);

    fn backward(self, ops: Ops<Self::State, 1>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (lists, rows) = ops.state;
        unary::<Flex, _>(ops.parents, ops.node, gradients, |gradient| run::<true>(&gradient, &lists, rows));
    }
}

/// Sums the listed rows of `input` or, `BACKWARD`, adds each row of `input` to those of its list.
fn run<const BACKWARD: bool>(input: &FlexTensor, lists: &RowLists, output_rows: usize) -> FlexTensor {
    let (input, width) = (input.to_contiguous(), input.shape()[1]);
    let input: &[f32] = input.as_slice().expect("the tensor is contiguous");
    let mut output = vec![0.0; output_rows * width];
    dispatch!(Level::new(), _simd => {
        // The widest strips first, so that their sums stay in registers.
        let done = strips::<BACKWARD, 64>(input, &mut output, lists, width, 0);
        let done = strips::<BACKWARD, 32>(input, &mut output, lists, width, done);
        let done = strips::<BACKWARD, 16>(input, &mut output, lists, width, done);
        strips::<BACKWARD, 1>(input, &mut output, lists, width, done);
    });
    FlexTensor::from_data(TensorData::new(output, [output_rows, width]))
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
    use super::*;
    use crate::Random;
    use crate::learn::network::numbers;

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
            let burns = results(&|table| sum_rows_on_any_device(table, &lists));
            assert_eq!(ours.len(), 10 * width);
            assert!(ours.iter().zip(&burns).all(|(a, b)| (a - b).abs() < 1e-6), "width {width}");
        }
    }
}
