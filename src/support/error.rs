//! The library's one error type.

use std::fmt::Display;
use std::path::{Path, PathBuf};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Everything that can go wrong. Each message is complete and fit to show to a user.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// Input that cannot be used.
    #[error("{0}")]
    Invalid(String),
    /// An action that the mask forbids.
    #[error("action {action} ({name}) is not legal here")]
    IllegalAction {
        /// The action's number.
        action: usize,
        /// What the action means.
        name: String,
    },
    /// A file could not be read or written.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file or folder.
        path: PathBuf,
        /// What the operating system said.
        cause: std::io::Error,
    },
    /// Another error, with the place where it arose.
    #[error("{place}: {cause}")]
    At {
        /// A file, line, key or move.
        place: String,
        /// What was wrong there.
        cause: Box<Error>,
    },
    /// A network's weights, gradient or output are not numbers any more. In training, that is divergence.
    #[error("{0}")]
    NotFinite(String),
    /// The caller asked for the work to stop.
    #[error("interrupted")]
    Interrupted,
    /// An error from the caller's own code, such as an agent or a callback.
    #[error(transparent)]
    External(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// An [`Error::Invalid`] with this message.
    pub fn invalid(message: impl Display) -> Self {
        Self::Invalid(message.to_string())
    }

    /// Reports a name that is not among `known`, and suggests the nearest.
    pub fn unknown(kind: &str, name: &str, known: &[&str]) -> Self {
        let hint = nearest(name, known).map(|near| format!("did you mean `{near}`? ")).unwrap_or_default();
        let choices = known.join(", ");
        Self::Invalid(format!("unknown {kind} `{name}`; {hint}(choices: {choices})"))
    }

    /// [`Error::unknown`] for a name that looks like a misspelling of a known one. Others may be someone else's.
    pub fn misspelt(kind: &str, name: &str, known: &[&str]) -> Option<Self> {
        (!known.contains(&name) && nearest(name, known).is_some()).then(|| Self::unknown(kind, name, known))
    }

    /// Adds the place where the error arose.
    pub fn at(self, place: impl Display) -> Self {
        Self::At { place: place.to_string(), cause: Box::new(self) }
    }

    /// The error without the places that [`Error::at`] added.
    pub fn cause_alone(&self) -> &Self {
        if let Self::At { cause, .. } = self { cause.cause_alone() } else { self }
    }

    /// Turns an I/O error into one that names `path`; made for `map_err`.
    pub fn file(path: &Path) -> impl Fn(std::io::Error) -> Self + '_ {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}

/// The entry of `known` that `name` is probably a misspelling of.
pub(crate) fn nearest<'a>(name: &str, known: &[&'a str]) -> Option<&'a str> {
    let name = name.to_lowercase();
    let similarity = |candidate: &str| strsim::normalized_damerau_levenshtein(&name, candidate);
    known
        .iter()
        .copied()
        .filter(|candidate| similarity(candidate) > 0.65)
        .max_by(|a, b| similarity(a).total_cmp(&similarity(b)))
}

/// Returns [`Error::Invalid`], or the variant that is named after the condition, with a formatted message
/// unless the condition holds.
macro_rules! ensure {
    ($condition:expr, $variant:ident, $($message:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            return Err($crate::Error::$variant(format!($($message)+)));
        }
    }};
    ($condition:expr, $($message:tt)+) => {
        $crate::error::ensure!($condition, Invalid, $($message)+)
    };
}
pub(crate) use ensure;

/// Reads JSON as a `T`. An error names the key at fault.
pub fn from_json<T: serde::de::DeserializeOwned>(json: &serde_json::Value) -> Result<T> {
    serde_path_to_error::deserialize(json).map_err(Error::invalid)
}
