//! `compare`.

use std::path::{Path, PathBuf};

use clap::Args;

use crate::cli::arguments::{CommonArguments, count};
use crate::cli::output::{self, note, print};
use crate::eval::Split;
use crate::learn::Processor;
use crate::learn::experiment::{self, CompareOptions, GroupComparison};
use crate::{Error, Result, files, report};

#[derive(Args)]
pub struct Arguments {
    /// Sweeps and run folders; the first run's settings are those that the others are compared with
    #[arg(value_name = "DIR", required = true)]
    folders: Vec<PathBuf>,
    /// validation, the deals to choose on, or evaluation, those to report on
    #[arg(long, value_name = "SPLIT", default_value_t = Split::Validation)]
    split: Split,
    /// The number of deals [default: the runs' report.evaluation_deals]
    #[arg(long, value_name = "N", value_parser = count)]
    deals: Option<u64>,
    /// Write a self-contained web page with the learning curves
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// Where the networks run: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
    #[command(flatten)]
    common: CommonArguments,
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { folders, split, deals, report, device, common } = arguments;
    files::check_writable(report.as_deref())?;
    let options =
        CompareOptions { split: *split, deals: *deals, threads: common.asked_threads(), processor: *device };
    let bar = output::progress_bar(1).with_message("playing");
    let comparison = experiment::compare(folders, &options, move |scored, runs| {
        bar.set_length(runs as u64);
        bar.set_position(scored as u64);
    })?;
    show(&comparison, report.as_deref(), common.json)
}

/// Prints a comparison, and writes its page if that has a path.
pub fn show(comparison: &GroupComparison, report: Option<&Path>, json: bool) -> Result<()> {
    let warn = |message: String| note(format_args!("warning: {message}"));
    comparison.warnings.iter().cloned().for_each(warn);
    let reported = report.map_or(Ok(()), |path| {
        files::write_atomically(path, report::groups_page(comparison, warn).as_bytes())
    });
    let printed = if json {
        comparison.notes().into_iter().for_each(note);
        comparison
            .groups
            .iter()
            .try_for_each(|group| print(serde_json::to_string(group).map_err(Error::invalid)?))
    } else {
        print(report::groups_text(comparison))
    };
    reported.and(printed)
}
