//! The encodings that a program adds to those that the games list.

use std::any::Any;
use std::sync::{PoisonError, RwLock};

use super::{Encoder, Encoding};
use crate::error::ensure;
use crate::{Encode, Error, Result, each_game};

/// Each is an [`Encoder`] of some game.
static REGISTERED: RwLock<Vec<(Encoding, Box<dyn Any + Send + Sync>)>> = RwLock::new(Vec::new());

/// Adds an encoding of the game `G` for the rest of this process. Environments, configs, saved
/// environments and model files can then name it like a built-in one.
///
/// # Errors
/// If the layout does not fit the game, or the game already has this name and version.
pub fn register<G: Encode>(encoder: Encoder<G>) -> Result<Encoding> {
    let (spec, encoding, family) = (encoder.spec, encoder.spec.encoding(), G::VARIANTS[0].0);
    let is_plain = |letter: char| matches!(letter, 'a'..='z' | '0'..='9' | '-' | '_');
    ensure!(
        spec.name == format!("{family}/{}", encoding.name)
            && !encoding.name.is_empty()
            && encoding.name.chars().all(is_plain),
        "name the encoding `{family}/NAME`, in lower-case letters, digits, - and _, not `{}`",
        spec.name
    );
    ensure!(spec.version > 0, "{}: versions count from 1", spec.name);
    ensure!(
        spec.actions == G::ACTIONS,
        "{}: {family} has {} actions, not {}",
        spec.name,
        G::ACTIONS,
        spec.actions
    );
    ensure!(!spec.position.is_empty(), "{}: it needs at least one position field", spec.name);
    for field in spec.position.iter().chain(spec.per_move) {
        ensure!(
            field.len > 0 && field.max > 0,
            "{}: `{}` needs a len and a max of at least 1",
            spec.name,
            field.name
        );
    }
    let mut registered = REGISTERED.write().unwrap_or_else(PoisonError::into_inner);
    ensure!(
        encoders::<G>(&registered).all(|known| known.spec.encoding() != encoding),
        "{family} already has the encoding {encoding}; give this one another name or version"
    );
    registered.push((encoding, Box::new(encoder)));
    Ok(encoding)
}

fn encoders<G: Encode>(
    registered: &[(Encoding, Box<dyn Any + Send + Sync>)],
) -> impl Iterator<Item = &Encoder<G>> {
    G::ENCODERS.iter().chain(registered.iter().filter_map(|(_, encoder)| encoder.downcast_ref()))
}

/// The listed or registered encoder of `G` with this name and version.
pub fn encoder<G: Encode>(encoding: Encoding) -> Result<Encoder<G>> {
    let is_wanted = |encoder: &&Encoder<G>| encoder.spec.encoding() == encoding;
    // Without the lock, for which threads would compete.
    if let Some(listed) = G::ENCODERS.iter().find(is_wanted) {
        return Ok(*listed);
    }
    let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
    encoders(&registered).find(is_wanted).copied().ok_or_else(|| {
        let known = encoders::<G>(&registered).map(|encoder| encoder.spec.encoding()).collect();
        unknown(&format!("{} encoding", G::VARIANTS[0].0), &encoding.to_string(), known)
    })
}

/// The layouts of the listed and the registered encodings of `G`.
#[cfg(feature = "learn")]
pub fn specs<G: Encode>() -> Vec<super::ObservationSpec> {
    let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
    encoders::<G>(&registered).map(|encoder| encoder.spec).collect()
}

/// The encodings of all games.
pub fn all() -> Vec<Encoding> {
    let listed =
        each_game!(G => G::ENCODERS.iter().map(|encoder| encoder.spec.encoding()).collect::<Vec<_>>());
    let registered = REGISTERED.read().unwrap_or_else(PoisonError::into_inner);
    listed.into_iter().flatten().chain(registered.iter().map(|(encoding, _)| *encoding)).collect()
}

pub fn unknown(kind: &str, name: &str, known: Vec<Encoding>) -> Error {
    let names: std::collections::BTreeSet<String> = known.into_iter().map(String::from).collect();
    Error::unknown(kind, name, &names.iter().map(String::as_str).collect::<Vec<_>>())
}
