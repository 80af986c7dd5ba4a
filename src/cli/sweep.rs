//! `sweep`.

use clap::Args;

use crate::Result;

#[derive(Args)]
pub struct Arguments {}

pub fn run(_: &Arguments) -> Result<()> {
    Err(crate::Error::invalid("not built yet"))
}
