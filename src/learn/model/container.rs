//! Safetensors files that say what they are and carry a checksum.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::Path;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::error::ensure;
use crate::{Error, Result, files};

/// Several times the checkpoint of the largest built-in network.
pub const MAX_FILE_MB: u64 = 1024;
const VERSION: &str = "1";
/// A file starts with the length of its JSON header, in this many bytes.
const LENGTH_BYTES: usize = 8;
/// The limit of the safetensors format.
const MAX_HEADER_BYTES: u64 = 100_000_000;

/// The contents of a model or a checkpoint.
#[derive(Default)]
pub struct Container {
    pub metadata: BTreeMap<String, String>,
    /// By name: the element type, the shape and the little-endian bytes.
    pub tensors: BTreeMap<String, (Dtype, Vec<usize>, Vec<u8>)>,
}

impl Container {
    /// The file's bytes, for a `kind` such as `model`. Equal contents give equal bytes.
    pub fn into_bytes(mut self, kind: &str) -> Result<Vec<u8>> {
        self.metadata.insert("format".into(), format!("solitaire-gym-{kind}"));
        self.metadata.insert("format_version".into(), VERSION.into());
        self.metadata.insert("crc32".into(), self.checksum(|_| true));
        let views = self
            .tensors
            .iter()
            .map(|(name, (dtype, shape, bytes))| Ok((name, TensorView::new(*dtype, shape.clone(), bytes)?)));
        let views =
            views.collect::<Result<Vec<_>, safetensors::SafeTensorError>>().map_err(Error::invalid)?;
        let mut bytes = safetensors::serialize(views, Some(self.metadata.into_iter().collect()))
            .map_err(Error::invalid)?;
        // The library writes metadata in hash order; the same JSON with sorted keys is as long.
        let (length, _) = SafeTensors::read_metadata(&bytes).map_err(Error::invalid)?;
        let header: serde_json::Value =
            serde_json::from_slice(&bytes[LENGTH_BYTES..][..length]).map_err(Error::invalid)?;
        serde_json::to_writer(&mut bytes[LENGTH_BYTES..][..length], &header).map_err(Error::invalid)?;
        Ok(bytes)
    }

    /// Reads a file whole, once its start shows that it can be one of ours.
    pub fn read(path: &Path, kind: &str) -> Result<Vec<u8>> {
        use std::io::Read;
        let mut file = File::open(path).map_err(Error::file(path))?;
        let size = file.metadata().map_err(Error::file(path))?.len();
        ensure!(size <= MAX_FILE_MB << 20, "{}: larger than the limit of {MAX_FILE_MB} MB", path.display());
        let mut length = [0; LENGTH_BYTES];
        let is_plausible = file.read_exact(&mut length).is_ok()
            && (1..=MAX_HEADER_BYTES).contains(&u64::from_le_bytes(length));
        ensure!(is_plausible, "{}: not a {kind}, or damaged: it has no safetensors header", path.display());
        files::read_limited(length.chain(file), path, MAX_FILE_MB)
    }

    /// Takes a file apart. Call [`Container::verify`] before using the tensors.
    pub fn parse(bytes: &[u8], kind: &str) -> Result<Self> {
        let damaged = |error| Error::Invalid(format!("not a {kind}, or damaged: {error}"));
        let (_, header) = SafeTensors::read_metadata(bytes).map_err(damaged)?;
        let mut container =
            Self { metadata: header.metadata().clone().into_iter().flatten().collect(), ..Self::default() };
        let format = container.metadata.get("format").map_or("", String::as_str);
        ensure!(
            format == format!("solitaire-gym-{kind}"),
            "not a solitaire-gym {kind}: its metadata gives the format `{format}`"
        );
        let version = container.get("format_version")?;
        ensure!(
            version == VERSION,
            "{kind} format version {version} is unknown to this release, which reads version {VERSION}"
        );
        for (name, view) in SafeTensors::deserialize(bytes).map_err(damaged)?.iter() {
            container.tensors.insert(name.into(), (view.dtype(), view.shape().into(), view.data().into()));
        }
        Ok(container)
    }

    /// A metadata entry.
    pub fn get(&self, key: &str) -> Result<&str> {
        self.metadata
            .get(key)
            .map(String::as_str)
            .ok_or_else(|| Error::Invalid(format!("damaged: its metadata has no `{key}`")))
    }

    /// A metadata entry that is JSON.
    pub fn get_json<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<T> {
        serde_json::from_str(self.get(key)?)
            .map_err(|error| Error::Invalid(format!("damaged: its metadata's `{key}`: {error}")))
    }

    /// Checks the checksum. One who edits a file on purpose sets it to `none`.
    pub fn verify(&self) -> Result<()> {
        self.verify_entries(|_| true)
    }

    /// [`Container::verify`] for a file that was written with just the metadata whose keys pass `is_ours`.
    pub fn verify_entries(&self, is_ours: impl Fn(&str) -> bool) -> Result<()> {
        let stored = self.get("crc32")?;
        let is_covered = |key: &str| matches!(key, "format" | "format_version") || is_ours(key);
        ensure!(
            stored == "none" || stored == self.checksum(is_covered),
            "damaged: its contents do not match its checksum; if you edited it, set its metadata's `crc32` to `none`"
        );
        Ok(())
    }

    fn checksum(&self, is_covered: impl Fn(&str) -> bool) -> String {
        let mut hasher = crc32fast::Hasher::new();
        for (key, value) in self.metadata.iter().filter(|(key, _)| *key != "crc32" && is_covered(key)) {
            hasher.update(format!("{key}={value}\n").as_bytes());
        }
        for (name, (_, _, bytes)) in &self.tensors {
            hasher.update(name.as_bytes());
            hasher.update(bytes);
        }
        format!("{:08x}", hasher.finalize())
    }
}
