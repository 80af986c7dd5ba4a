//! The one list of networks, by which a name in a config or a model file becomes a module.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, PoisonError, RwLock};

use burn::tensor::Device;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{AnyNetwork, CardGraph, MoveScorer, Network};
use crate::error::ensure;
use crate::{Error, ObservationSpec, Result};

type Sizes = Map<String, Value>;
type Build = dyn Fn(&ObservationSpec, Sizes, &Device) -> Result<AnyNetwork> + Send + Sync;

#[derive(Clone)]
struct Entry {
    default_sizes: Sizes,
    build: Arc<Build>,
}

static NETWORKS: LazyLock<RwLock<BTreeMap<&str, Entry>>> = LazyLock::new(|| {
    RwLock::new(
        [(MoveScorer::NAME, Entry::new(MoveScorer::new)), (CardGraph::NAME, Entry::new(CardGraph::new))]
            .into(),
    )
});

impl Entry {
    fn new<S: Default + Serialize + DeserializeOwned, N: Network>(
        build: impl Fn(&ObservationSpec, S, &Device) -> Result<N> + Send + Sync + 'static,
    ) -> Self {
        let build = move |spec: &ObservationSpec, sizes: Sizes, device: &Device| {
            let sizes = serde_path_to_error::deserialize(Value::Object(sizes)).map_err(|error| {
                Error::invalid(error.inner()).at(format_args!("network.{}", error.path()))
            })?;
            build(spec, sizes, device).map(AnyNetwork::new)
        };
        Self {
            default_sizes: json!(S::default()).as_object().cloned().unwrap_or_default(),
            build: Arc::new(build),
        }
    }

    fn named(name: &str) -> Result<Self> {
        let networks = NETWORKS.read().unwrap_or_else(PoisonError::into_inner);
        networks.get(name).cloned().ok_or_else(|| {
            let unknown = Error::unknown("network", name, &networks.keys().copied().collect::<Vec<_>>());
            Error::Invalid(format!(
                "{unknown}. One that is not built in opens only in a program that registers it"
            ))
        })
    }
}

/// Adds a network for the rest of this process, so that `network.name` in a config can ask for it,
/// and its models open wherever a built-in one's do.
///
/// `S` is a struct of the network's sizes. Each field becomes a key under `[network]`, with the
/// value of `S::default()`. [`Network::architecture`] must give `name` and those same fields.
///
/// # Errors
/// If the name is taken, or is not in lower case.
pub fn register<S: Default + Serialize + DeserializeOwned, N: Network>(
    name: &'static str,
    build: impl Fn(&ObservationSpec, S, &Device) -> Result<N> + Send + Sync + 'static,
) -> Result<()> {
    let mut networks = NETWORKS.write().unwrap_or_else(PoisonError::into_inner);
    ensure!(name == name.trim().to_lowercase(), "a network's name is in lower case, unlike `{name}`");
    ensure!(!networks.contains_key(name), "there already is a network named `{name}`");
    networks.insert(name, Entry::new(build));
    Ok(())
}

/// Which network, and how large: the `[network]` section of a config, and a model's `architecture`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NetworkConfig {
    /// A built-in or [registered](register) network. Checkpoints without this key have the move scorer.
    #[serde(default = "move_scorer")]
    pub name: String,
    /// The network's own keys, such as `width`.
    #[serde(flatten)]
    pub sizes: Map<String, Value>,
}

fn move_scorer() -> String {
    MoveScorer::NAME.to_owned()
}

impl NetworkConfig {
    /// A network at its default sizes.
    pub fn named(name: &str) -> Result<Self> {
        Ok(Self { name: name.to_owned(), sizes: Entry::named(name)?.default_sizes })
    }

    /// Reads what [`Network::architecture`] gave.
    pub fn of(architecture: &Value) -> Result<Self> {
        Self::deserialize(architecture).map_err(|error| Error::invalid(error).at("architecture"))
    }

    /// The network for an encoding. Burn draws its weights on their first use; see [`seeded`](super::seeded).
    pub fn build(&self, spec: &ObservationSpec, device: &Device) -> Result<AnyNetwork> {
        let Entry { default_sizes: mut sizes, build } = Entry::named(&self.name)?;
        sizes.extend(self.sizes.clone());
        let network = super::holding_generator(|| build(spec, sizes.clone(), device))?;
        // Otherwise its models would not open again.
        let (described, asked) =
            (Self::of(&network.architecture())?, Self { name: self.name.clone(), sizes });
        ensure!(
            described.name == asked.name && described.sizes.keys().eq(asked.sizes.keys()),
            "the network was built from {}, but its `architecture` gives {}",
            json!(asked),
            json!(described)
        );
        Ok(network)
    }
}
