//! A matrix product in which a row's result does not depend on the other rows.
//!
//! Burn's picks its order of additions by the matrices' sizes. The last bit of a logit, and so the
//! choice between two nearly equal moves, would then depend on which other games share the batch.

use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::nn::Linear;
use burn::tensor::{Device, Tensor, TensorData};
use fearless_simd::{Level, dispatch};

/// Rows that are worked on together, to keep several additions in flight.
const ROWS: usize = 4;

/// A linear layer over rows.
pub fn dense(layer: &Linear, inputs: Tensor<2>) -> Tensor<2> {
    let products = multiply_rows(inputs, layer.weight.val());
    match &layer.bias {
        Some(bias) => products + bias.val().unsqueeze(),
        None => products,
    }
}

/// `inputs` times `weights`. Training and the GPU, which promise no such exactness, use Burn's own.
fn multiply_rows(inputs: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
    let device = inputs.device();
    if device.is_autodiff() || device != Device::flex() {
        return inputs.matmul(weights);
    }
    Tensor::from_dispatch(Dispatch::multiply_rows(inputs.into_dispatch(), weights.into_dispatch()))
}

#[backend_extension(Flex)]
trait RowProducts: Backend {
    fn multiply_rows(inputs: FloatTensor<Self>, weights: FloatTensor<Self>) -> FloatTensor<Self>;
}

impl RowProducts for Flex {
    fn multiply_rows(inputs: FlexTensor, weights: FlexTensor) -> FlexTensor {
        multiply(&inputs.to_contiguous(), &weights.to_contiguous())
    }
}

fn multiply(inputs: &FlexTensor, weights: &FlexTensor) -> FlexTensor {
    let (rows, [depth, width]) = (inputs.shape()[0], weights.shape().dims());
    let [inputs, weights] =
        [inputs, weights].map(|tensor| tensor.as_slice::<f32>().expect("the tensor is contiguous"));
    let mut products = vec![0.0; rows * width];
    dispatch!(Level::new(), _simd => {
        for (inputs, products) in inputs.chunks(ROWS * depth).zip(products.chunks_mut(ROWS * width)) {
            let done = strips::<32>(inputs, weights, products, width, 0);
            let done = strips::<16>(inputs, weights, products, width, done);
            strips::<1>(inputs, weights, products, width, done);
        }
    });
    FlexTensor::from_data(TensorData::new(products, [rows, width]))
}

/// For up to [`ROWS`] rows, does as many strips of `N` columns as fit from `column` on, and returns
/// the first column left.
#[inline(always)]
fn strips<const N: usize>(
    inputs: &[f32],
    weights: &[f32],
    products: &mut [f32],
    width: usize,
    mut column: usize,
) -> usize {
    let depth = weights.len() / width;
    // A short last group works on its last row again.
    let rows: [&[f32]; ROWS] =
        std::array::from_fn(|row| &inputs[(row * depth).min(inputs.len() - depth)..][..depth]);
    while column + N <= width {
        let [mut first, mut second, mut third, mut fourth] = [[0.0; N]; ROWS];
        for index in 0..depth {
            let weights = &weights[index * width + column..][..N];
            add_scaled(&mut first, weights, rows[0][index]);
            add_scaled(&mut second, weights, rows[1][index]);
            add_scaled(&mut third, weights, rows[2][index]);
            add_scaled(&mut fourth, weights, rows[3][index]);
        }
        for (products, sum) in products.chunks_exact_mut(width).zip([first, second, third, fourth]) {
            products[column..][..N].copy_from_slice(&sum);
        }
        column += N;
    }
    column
}

#[inline(always)]
fn add_scaled<const N: usize>(sum: &mut [f32; N], weights: &[f32], input: f32) {
    for index in 0..N {
        sum[index] += input * weights[index];
    }
}

#[cfg(test)]
mod tests {
    use burn::tensor::Distribution;

    use super::*;
    use crate::learn::network::numbers;

    #[test]
    fn the_product_equals_burns() {
        Device::flex().seed(0);
        for [rows, depth, width] in [[1, 1, 1], [7, 64, 32], [10, 5, 83]] {
            let [inputs, weights] = [[rows, depth], [depth, width]]
                .map(|shape| Tensor::<2>::random(shape, Distribution::Default, &Device::flex()));
            let errors = multiply_rows(inputs.clone(), weights.clone()) - inputs.matmul(weights);
            assert!(numbers(errors).unwrap().iter().all(|error| error.abs() < 1e-4));
        }
    }
}
