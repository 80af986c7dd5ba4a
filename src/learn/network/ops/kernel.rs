//! Several layers as one Burn operation on the CPU, so that what passes between them stays in the cache.

use std::fmt::Debug;
use std::sync::Arc;

use burn::backend::autodiff::checkpoint::base::Checkpointer;
use burn::backend::autodiff::checkpoint::strategy::CheckpointStrategy;
use burn::backend::autodiff::grads::Gradients;
use burn::backend::autodiff::ops::{Backward, Ops, OpsKind};
use burn::backend::flex::FlexTensor;
use burn::backend::tensor::FloatTensor;
use burn::backend::{Autodiff, Backend, Dispatch, Flex, TensorMetadata, backend_extension};
use burn::tensor::{Device, Tensor, TensorData};

/// Numbers, row after row.
#[derive(Clone, Copy)]
pub struct Matrix<'a> {
    pub numbers: &'a [f32],
    pub width: usize,
}

impl<'a> Matrix<'a> {
    fn of(tensor: &'a FlexTensor) -> Self {
        Self { numbers: tensor.as_slice().expect("the tensor is contiguous"), width: tensor.shape()[1] }
    }

    /// The rows before this one, and the rest.
    pub fn split_at_row(self, row: usize) -> [Self; 2] {
        <[_; 2]>::from(self.numbers.split_at(row * self.width)).map(|numbers| Self { numbers, ..self })
    }

    pub fn transposed(self) -> Vec<f32> {
        let mut transposed = Vec::with_capacity(self.numbers.len());
        (0..self.width)
            .for_each(|column| transposed.extend(self.numbers.iter().skip(column).step_by(self.width)));
        transposed
    }
}

/// A function of four matrices, with its gradient.
pub trait Kernel: Debug + Send + Sync {
    /// The result. If the gradient will be wanted, it may leave in `kept` whatever that needs.
    fn forward(&self, inputs: [Matrix; 4], kept: Option<&mut Vec<f32>>) -> Vec<f32>;

    /// The gradient of each input, from that of the result.
    fn backward(&self, inputs: [Matrix; 4], kept: &[f32], gradient: &[f32]) -> [Vec<f32>; 4];
}

/// Whether a tensor is where kernels run.
pub fn is_on_cpu(tensor: &Tensor<2>) -> bool {
    tensor.device().without_autodiff() == Device::flex()
}

/// A kernel's result, for inputs that are [on the CPU](is_on_cpu).
pub fn apply(kernel: Arc<dyn Kernel>, inputs: [Tensor<2>; 4]) -> Tensor<1> {
    let [a, b, c, d] = inputs.map(Tensor::into_dispatch);
    Tensor::from_dispatch(Dispatch::apply_kernel(a, b, c, d, kernel))
}

#[backend_extension(Autodiff, Flex)]
trait Kernels: Backend {
    fn apply_kernel(
        a: FloatTensor<Self>,
        b: FloatTensor<Self>,
        c: FloatTensor<Self>,
        d: FloatTensor<Self>,
        kernel: Arc<dyn Kernel>,
    ) -> FloatTensor<Self>;
}

impl Kernels for Flex {
    fn apply_kernel(
        a: FlexTensor,
        b: FlexTensor,
        c: FlexTensor,
        d: FlexTensor,
        kernel: Arc<dyn Kernel>,
    ) -> FlexTensor {
        forward(&*kernel, &[a, b, c, d].map(|input| input.to_contiguous()), None)
    }
}

impl<C: CheckpointStrategy> Kernels for Autodiff<Flex, C> {
    fn apply_kernel(
        a: FloatTensor<Self>,
        b: FloatTensor<Self>,
        c: FloatTensor<Self>,
        d: FloatTensor<Self>,
        kernel: Arc<dyn Kernel>,
    ) -> FloatTensor<Self> {
        let parts = [a, b, c, d].map(|input| input.into_parts());
        let inputs = parts.each_ref().map(|(input, _)| input.to_contiguous());
        match KernelBackward.prepare::<C>(parts.map(|(_, node)| node)).compute_bound().stateful() {
            OpsKind::Tracked(step) => {
                let mut kept = Vec::new();
                let result = forward(&*kernel, &inputs, Some(&mut kept));
                step.finish((kernel, inputs, Arc::new(kept)), result)
            }
            OpsKind::UnTracked(step) => step.finish(forward(&*kernel, &inputs, None)),
        }
    }
}

fn forward(kernel: &dyn Kernel, inputs: &[FlexTensor; 4], kept: Option<&mut Vec<f32>>) -> FlexTensor {
    let result = kernel.forward(inputs.each_ref().map(Matrix::of), kept);
    let shape = [result.len()];
    FlexTensor::from_data(TensorData::new(result, shape))
}

#[derive(Debug)]
struct KernelBackward;

impl Backward<Flex, 4> for KernelBackward {
    type State = (Arc<dyn Kernel>, [FlexTensor; 4], Arc<Vec<f32>>);

    fn backward(self, ops: Ops<Self::State, 4>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let (kernel, inputs, kept) = ops.state;
        let gradient = gradients.consume::<Flex>(&ops.node).to_contiguous();
        let gradient = gradient.as_slice().expect("the tensor is contiguous");
        let of_inputs = kernel.backward(inputs.each_ref().map(Matrix::of), &kept, gradient);
        for ((parent, input), numbers) in ops.parents.into_iter().zip(inputs).zip(of_inputs) {
            if let Some(parent) = parent {
                let gradient = FlexTensor::from_data(TensorData::new(numbers, input.shape()));
                gradients.register::<Flex>(parent.id, gradient);
            }
        }
    }
}

/// Checks that two forms of a function give the same result and gradients for random matrices of these shapes.
#[cfg(test)]
pub fn assert_agree<const D: usize>(
    shapes: [[usize; 2]; 4],
    forms: [&dyn Fn([Tensor<2>; 4]) -> Tensor<D>; 2],
) {
    use crate::learn::network::numbers;

    let [ours, burns] = forms.map(|form| {
        let (device, mut random) = (Device::flex().autodiff(), crate::Random::new(1));
        let mut draw = |count: usize| (0..count).map(|_| 0.7 * (random.fraction() - 0.5)).collect::<Vec<_>>();
        let inputs = shapes.map(|shape| TensorData::new(draw(shape[0] * shape[1]), shape));
        let inputs = inputs.map(|data| Tensor::from_data(data, &device).require_grad());
        let (result, untracked) = (form(inputs.clone()), form(inputs.clone().map(Tensor::inner)));
        let weights = TensorData::new(draw(result.shape().num_elements()), result.shape());
        let gradients = (result.clone() * Tensor::from_data(weights, &device)).sum().backward();
        let of_inputs = inputs.map(|input| numbers(input.grad(&gradients).unwrap()).unwrap());
        [numbers(result).unwrap(), numbers(untracked).unwrap(), of_inputs.concat()].concat()
    });
    assert_eq!(ours.len(), burns.len());
    assert!(ours.iter().zip(&burns).all(|(a, b)| (a - b).abs() < 1e-4 * b.abs().max(1.0)), "{shapes:?}");
}
