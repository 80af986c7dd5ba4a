//! The rules that turn a gradient into a step.

use burn::module::{Module, ModuleVisitor, Param, ParamGroup, ParamId};
use burn::optim::{AdamConfig, AdjustLrFn, ModuleOptimizer, MuonConfig};
use burn::tensor::Tensor;
use serde::{Deserialize, Serialize};

/// Which optimiser a run uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Optimizer {
    /// Adam for every parameter.
    #[default]
    Adam,
    /// Muon for the matrices of the `Linear` layers, with steps of the size of Adam's. Adam keeps the
    /// embeddings, the biases and the layers with one output.
    Muon,
}

impl Optimizer {
    /// Burn's optimiser for this network. It goes by the parameters' ids, which loading a record replaces.
    pub(super) fn init(self, network: &impl Module) -> ModuleOptimizer {
        let adam = AdamConfig::new().init();
        match self {
            Self::Adam => adam,
            Self::Muon => {
                let mut matrices = LinearMatrices::default();
                network.visit(&mut matrices);
                let muon = MuonConfig::new().with_adjust_lr_fn(AdjustLrFn::MatchRmsAdamW).build();
                adam.with_group(ParamGroup::from_ids(matrices.ids), muon, None)
            }
        }
    }
}

#[derive(Default)]
struct LinearMatrices {
    is_in_linear: bool,
    ids: Vec<ParamId>,
}

impl ModuleVisitor for LinearMatrices {
    fn enter_module(&mut self, _field: &str, container: &str) {
        self.is_in_linear = container == "Struct:Linear";
    }

    fn visit_float<const D: usize>(&mut self, param: &Param<Tensor<D>>) {
        if self.is_in_linear && D == 2 && param.dims().iter().all(|&length| length > 1) {
            self.ids.push(param.id);
        }
    }
}

#[cfg(test)]
mod tests {
    use burn::nn::{Embedding, EmbeddingConfig, Linear, LinearConfig};
    use burn::optim::GradientsParams;
    use burn::tensor::Device;

    use super::*;
    use crate::learn::network::numbers;

    #[derive(Module, Debug)]
    struct Layers {
        hidden: Linear,
        table: Embedding,
    }

    /// Adam's first step is the gradient's sign. Muon's is the nearest orthogonal matrix, which for a
    /// nearly diagonal gradient is nearly diagonal.
    #[test]
    fn muon_steps_only_the_matrices_of_linear_layers() {
        let device = Device::flex();
        for (optimizer, is_muon) in [(Optimizer::Adam, false), (Optimizer::Muon, true)] {
            let (hidden, table) = (LinearConfig::new(2, 2), EmbeddingConfig::new(2, 2));
            let layers = Layers { hidden: hidden.init(&device), table: table.init(&device) };
            let weights = |layers: &Layers| [layers.hidden.weight.clone(), layers.table.weight.clone()];
            let (before, mut gradients) =
                (weights(&layers).map(|weight| weight.val()), GradientsParams::new());
            for weight in weights(&layers) {
                gradients.register(weight.id, Tensor::<2>::from_floats([[9.0, 0.1], [0.1, 3.0]], &device));
            }
            let after = weights(&optimizer.init(&layers).step(1.0, layers.train(), gradients).valid());
            let [hidden, table] = [0, 1].map(|at| numbers(before[at].clone() - after[at].val()).unwrap());
            assert!(table.iter().all(|step| (step - 1.0).abs() < 0.01), "{table:?}");
            assert_eq!(hidden[1].abs() < 0.1 * hidden[0], is_muon, "{hidden:?}");
        }
    }
}
