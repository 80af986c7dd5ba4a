//! `export`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::output::note;
use crate::learn::Model;
use crate::{Error, Result};

#[derive(Args)]
pub struct Arguments {
    /// A run folder, a model file, or `pretrained` or `pretrained-board` with --game
    #[arg(value_name = "RUN|MODEL")]
    model: PathBuf,
    /// The file to write: FILE.onnx or FILE.safetensors
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// The game whose pretrained model is meant
    #[arg(long)]
    game: Option<String>,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let model = match (&arguments.game, Model::means_pretrained(&arguments.model)) {
        (Some(game), true) => Model::open(&arguments.model, &game.parse()?)?,
        (None, false) => Model::load(&arguments.model)?,
        _ => {
            return Err(Error::invalid(
                "--game goes with `pretrained` and `pretrained-board`, and only with those: export pretrained --game GAME",
            ));
        }
    };
    model.save(&arguments.out)?;
    let (path, spec) = (arguments.out.display(), model.info.spec()?);
    note(format_args!(
        "Wrote {path}: {}, observations of {} bytes, {} actions",
        spec.name,
        spec.size(),
        spec.actions
    ));
    Ok(())
}
