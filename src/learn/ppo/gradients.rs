//! Combining the workers' gradients.

use burn::module::{Module, ModuleVisitor, Param};
use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::Tensor;

/// The mean gradient of `steps` steps from its partial sums, scaled down so that its norm over all
/// parameters is at most `max_norm`; and the norm that it had. (Burn clips each tensor alone.)
pub fn clipped_mean<M: Module>(
    module: &M,
    partial_sums: impl IntoIterator<Item = GradientsParams>,
    steps: usize,
    max_norm: f32,
) -> (GradientsParams, f32) {
    let mut accumulator = GradientsAccumulator::new();
    partial_sums.into_iter().for_each(|partial| accumulator.accumulate(module, partial));
    let mut squares = SumSquares { gradients: accumulator.grads(), sum: 0.0 };
    module.visit(&mut squares);
    let norm = squares.sum.sqrt() / steps as f32;
    let mut scale = Scale { gradients: squares.gradients, factor: (max_norm / norm).min(1.0) / steps as f32 };
    module.visit(&mut scale);
    (scale.gradients, norm)
}

struct SumSquares {
    gradients: GradientsParams,
    sum: f32,
}

impl ModuleVisitor for SumSquares {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if let Some(gradient) = self.gradients.get::<D>(param.id) {
            self.sum += (gradient.clone() * gradient).sum().into_scalar::<f32>();
        }
    }
}

struct Scale {
    gradients: GradientsParams,
    factor: f32,
}

impl ModuleVisitor for Scale {
    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if let Some(gradient) = self.gradients.remove::<D>(param.id) {
            self.gradients.register(param.id, gradient * self.factor);
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::nn::LinearConfig;
    use burn::tensor::Device;

    use super::*;
    use crate::learn::network::numbers;

    #[test]
    fn the_norm_is_taken_over_all_parameters_together() {
        let device = Device::flex();
        let layer = LinearConfig::new(1, 1).init(&device);
        let (weight, bias) = (layer.weight.id, layer.bias.as_ref().unwrap().id);
        let partial = || {
            let mut gradients = GradientsParams::new();
            gradients.register(weight, Tensor::<2>::from_floats([[6.0]], &device));
            gradients.register(bias, Tensor::<1>::from_floats([8.0], &device));
            gradients
        };
        for (max_norm, expected) in [(2.5, [1.5, 2.0]), (9.0, [3.0, 4.0])] {
            let (mean, norm) = clipped_mean(&layer, [partial(), partial()], 4, max_norm);
            assert_eq!(norm, 5.0);
            let values = [
                numbers(mean.get::<2>(weight).unwrap()).unwrap(),
                numbers(mean.get::<1>(bias).unwrap()).unwrap(),
            ];
            assert_eq!(values.concat(), expected);
        }
    }
}
