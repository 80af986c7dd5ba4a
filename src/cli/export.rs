//! `export`.

use std::path::PathBuf;

use clap::Args;
use solitaire_gym::Result;
use solitaire_gym::learn::Model;

use crate::output::note;

#[derive(Args)]
pub struct Arguments {
    /// A run folder or a model file
    #[arg(value_name = "RUN|MODEL")]
    model: PathBuf,
    /// The file to write: FILE.onnx or FILE.safetensors
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let model = Model::load(&arguments.model)?;
    model.save(&arguments.out)?;
    let (path, spec) = (arguments.out.display(), model.info.spec());
    note(format_args!("Wrote {path}: {}, observations of {} bytes, {} actions", spec.name, spec.size(), spec.actions));
    Ok(())
}
