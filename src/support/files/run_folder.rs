//! The files that belong to a training run, which no other output may replace.
//!
//! A run folder is one that holds [`CONFIG`] and any other of these files.

use std::path::{Path, PathBuf};

use super::paths::{folder_of, is_same_file, links_from};
use crate::Result;
use crate::error::ensure;

/// The complete config.
pub const CONFIG: &str = "config.toml";
/// The network that the run stands for.
pub const MODEL: &str = "model.safetensors";
/// The network that did best in validation.
pub const BEST: &str = "best.safetensors";
/// The network as of the latest checkpoint.
pub const LAST: &str = "last.safetensors";
/// All that is needed to go on.
pub const CHECKPOINT: &str = "checkpoint.bin";
/// A line of figures for each batch.
pub const METRICS: &str = "metrics.jsonl";
/// The evaluation of a finished run.
pub const RESULT: &str = "result.json";
/// How a sweep's run did on the validation deals.
pub const VALIDATION: &str = "validation.json";
/// Why training ended early, if it diverged.
pub const DIVERGED: &str = "diverged.json";
/// Locked by the process that is training.
pub const LOCK: &str = ".lock";

/// TensorBoard reads any file with this in its name.
const EVENTS_MARK: &str = "tfevents";

/// Letter case is ignored, as many filesystems ignore it.
fn has_reserved_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.contains(EVENTS_MARK)
        || [CONFIG, MODEL, BEST, LAST, CHECKPOINT, METRICS, RESULT, VALIDATION, DIVERGED, LOCK]
            .contains(&name.as_str())
}

/// The run's own files in a folder; none if it holds no run.
fn own_files(folder: &Path) -> Vec<PathBuf> {
    if !folder.join(CONFIG).exists() {
        return Vec::new();
    }
    let entries = std::fs::read_dir(folder).into_iter().flatten().flatten();
    let files: Vec<_> = entries.map(|entry| entry.path()).filter(|path| has_reserved_name(path)).collect();
    if files.len() > 1 { files } else { Vec::new() }
}

/// Refuses an output that is, or leads to, one of a run's own files, whether that exists yet or not.
///
/// Nothing leads from a hard link in another folder back to the run. Replacing such a link leaves the
/// run's file as it was.
pub(crate) fn check_outside(output: &Path) -> Result<()> {
    for path in links_from(output) {
        let folder = folder_of(&path);
        ensure!(
            !own_files(folder).iter().any(|own| has_reserved_name(&path) || is_same_file(own, &path)),
            "{}: this file belongs to the training run in {}; write to another file",
            output.display(),
            folder.display()
        );
    }
    Ok(())
}
