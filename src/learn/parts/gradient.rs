//! Losses, and their gradients.

use burn::module::{Module, ModuleVisitor, Param};
use burn::optim::{GradientsAccumulator, GradientsParams};
use burn::tensor::Tensor;

/// What to minimise: a number for each position of a [`Chunk`](super::Chunk).
pub struct Loss {
    pub(super) per_position: Tensor<1>,
    pub(super) figures: Vec<(&'static str, Tensor<1>)>,
}

impl Loss {
    /// The loss whose mean over a minibatch is minimised.
    pub fn new(per_position: Tensor<1>) -> Self {
        Self { per_position, figures: Vec::new() }
    }

    /// Also logs the mean of a number for each position, such as one term of the loss.
    pub fn log(mut self, name: &'static str, per_position: Tensor<1>) -> Self {
        self.figures.push((name, per_position));
        self
    }
}

/// The gradient of a minibatch's mean loss.
pub struct Gradient {
    /// The gradient is these sums times `scale`.
    sums: GradientsParams,
    scale: f32,
    norm: f32,
}

impl Gradient {
    /// The mean over `count` positions, from their sum.
    pub(super) fn mean(module: &impl Module, sum: GradientsParams, count: usize) -> Self {
        let mut squares = SumSquares { gradients: sum, sum: 0.0 };
        module.visit(&mut squares);
        Self { sums: squares.gradients, scale: 1.0 / count as f32, norm: squares.sum.sqrt() / count as f32 }
    }

    /// Its norm over all parameters together.
    pub fn norm(&self) -> f32 {
        self.norm
    }

    /// The same direction, with a norm of at most `max_norm`. (Burn's own clips each tensor alone.)
    pub fn clipped(self, max_norm: f64) -> Self {
        let factor = (max_norm as f32 / self.norm).min(1.0);
        Self { scale: self.scale * factor, norm: self.norm * factor, ..self }
    }

    /// The gradient of each parameter of the module that it was taken for.
    pub fn into_params(self, module: &impl Module) -> GradientsParams {
        let mut scale = Scale { gradients: self.sums, factor: self.scale };
        module.visit(&mut scale);
        scale.gradients
    }
}

/// Adds up some gradients in pairs, on the present pool's threads and in an order that depends on none of them.
pub(super) fn total<M: Module + Sync>(module: &M, mut parts: Vec<GradientsParams>) -> GradientsParams {
    if parts.len() < 2 {
        return parts.pop().unwrap_or_default();
    }
    let later = parts.split_off(parts.len() / 2);
    let halves = match parts.len() {
        1 => (total(module, parts), total(module, later)),
        _ => rayon::join(|| total(module, parts), || total(module, later)),
    };
    let mut sum = GradientsAccumulator::new();
    <[_; 2]>::from(halves).into_iter().for_each(|half| sum.accumulate(module, half));
    sum.grads()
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
            let mean = Gradient::mean(&layer, total(&layer, (0..5).map(|_| partial()).collect()), 10);
            assert_eq!(mean.norm(), 5.0);
            let mean = mean.clipped(max_norm).into_params(&layer);
            let values = [
                numbers(mean.get::<2>(weight).unwrap()).unwrap(),
                numbers(mean.get::<1>(bias).unwrap()).unwrap(),
            ];
            assert_eq!(values.concat(), expected);
        }
    }
}
