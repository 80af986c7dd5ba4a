//! A matrix product in which a row's result does not depend on the other rows.
//!
//! Burn's picks its order of additions by the matrices' sizes. The last bit of a logit, and so the
//! choice between two nearly equal moves, would then depend on which other games share the batch.

use std::borrow::Cow;

use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::nn::Linear;
use burn::tensor::{Device, Tensor, TensorData};
use fearless_simd::dispatch;

use super::products::{LANES, add_product};
use crate::support::simd::level;

/// A linear layer over rows.
pub fn dense(layer: &Linear, inputs: Tensor<2>) -> Tensor<2> {
    with_bias(layer, multiply_rows(inputs, layer.weight.val()))
}

/// Adds a layer's bias, if it has one, to each row.
pub fn with_bias(layer: &Linear, products: Tensor<2>) -> Tensor<2> {
    match &layer.bias {
        Some(bias) => products + bias.val().unsqueeze(),
        None => products,
    }
}

/// `inputs` times `weights`. Training and the GPU, which promise no such exactness, use Burn's own.
pub fn multiply_rows(inputs: Tensor<2>, weights: Tensor<2>) -> Tensor<2> {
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
    let (rows, [_, width]) = (inputs.shape()[0], weights.shape().dims());
    let [inputs, weights] =
        [inputs, weights].map(|tensor| tensor.as_slice::<f32>().expect("the tensor is contiguous"));
    // Columns of zeros fill the last vector, and are dropped again.
    let padded = width.next_multiple_of(LANES);
    let mut products = vec![0.0; rows * padded];
    let weights = with_width(weights.into(), width, padded);
    dispatch!(level(), simd => add_product(simd, &mut products, inputs, &weights, padded));
    FlexTensor::from_data(TensorData::new(
        with_width(products.into(), padded, width).into_owned(),
        [rows, width],
    ))
}

/// A matrix of `width` columns, cut or padded with zeros to `wanted`.
fn with_width(matrix: Cow<'_, [f32]>, width: usize, wanted: usize) -> Cow<'_, [f32]> {
    if wanted == width {
        return matrix;
    }
    let mut result = vec![0.0; matrix.len() / width * wanted];
    for (row, given) in result.chunks_exact_mut(wanted).zip(matrix.chunks_exact(width)) {
        row.iter_mut().zip(given).for_each(|(number, given)| *number = *given);
    }
    result.into()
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
