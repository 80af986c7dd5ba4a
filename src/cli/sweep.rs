//! `sweep`.

use std::path::PathBuf;

use clap::Args;

use crate::cli::arguments::{CommonArguments, assignment, count};
use crate::cli::compare;
use crate::cli::output::{self, BAR_LENGTH, note};
use crate::cli::train::ConfigArguments;
use crate::learn::Processor;
use crate::learn::experiment::{self, RunOutcome, Sweep, SweepEvent, SweepOptions};
use crate::{Error, Result, files};

#[derive(Args)]
#[command(mut_arg("seed", |seed| seed.help("The first seed [default: the config's]")))]
pub struct Arguments {
    /// A config key and the values to try; the first values are those that the others are compared with
    #[arg(long, value_name = "KEY=A,B", value_parser = variation)]
    vary: Vec<(String, Vec<String>)>,
    /// Train each combination on this many seeds
    #[arg(long, value_name = "N", default_value = "5", value_parser = count)]
    seeds: u64,
    /// The folder for the runs; those that it already has are kept, or finished
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
    #[command(flatten)]
    config: ConfigArguments,
    /// Write a self-contained web page with the learning curves
    #[arg(long, value_name = "FILE.html")]
    report: Option<PathBuf>,
    /// The threads of each run, on which its weights depend [default: 1]
    #[arg(long, value_name = "N")]
    threads_per_run: Option<usize>,
    /// As for train, but a sweep always goes on where it stopped
    #[arg(long)]
    resume: bool,
    /// Where the networks run: cpu or gpu
    #[arg(long, default_value = "cpu")]
    device: Processor,
    #[command(flatten)]
    common: CommonArguments,
}

/// Reads `key=a,b`. A comma between quotes belongs to its value.
fn variation(text: &str) -> Result<(String, Vec<String>), String> {
    let (key, values) = assignment(text).map_err(|_| "expected key=a,b")?;
    let mut is_quoted = false;
    let values = values.split(|letter| {
        is_quoted ^= letter == '"';
        letter == ',' && !is_quoted
    });
    Ok((key, values.map(str::trim).filter(|value| !value.is_empty()).map(String::from).collect()))
}

pub fn run(arguments: &Arguments) -> Result<()> {
    let Arguments { vary, seeds, out, config, report, threads_per_run, device, common, resume: _ } =
        arguments;
    let sweep = vary
        .iter()
        .fold(Sweep::new(config.builder()?, *seeds), |sweep, (key, values)| sweep.vary(key, values));
    let options = SweepOptions {
        threads: common.asked_threads(),
        threads_per_run: *threads_per_run,
        processor: *device,
    };
    output::catch_interrupts()?;
    let bar = output::progress_bar(BAR_LENGTH as u64);
    let watch = move |event: SweepEvent| {
        match event {
            SweepEvent::Started { runs, ended, at_once } => {
                // Only now, since the page may be meant for the sweep's new folder.
                files::check_writable(report.as_deref())?;
                let left = runs - ended;
                let pace = if left == 0 { String::new() } else { format!(", {at_once} at a time") };
                note(format_args!("Runs to train in {}: {left} of {runs}{pace}", out.display()));
            }
            SweepEvent::Progress { fraction_done } => bar.set_position((fraction_done * BAR_LENGTH) as u64),
            SweepEvent::Ended { name, outcome, ended, runs } => {
                let outcome = match outcome {
                    RunOutcome::Finished(summary) => summary.to_string(),
                    RunOutcome::Diverged(divergence) => {
                        format!("diverged, and counts as 0%: {}", divergence.message)
                    }
                };
                let width = runs.to_string().len();
                bar.suspend(|| note(format_args!("{ended:>width$}/{runs}  {name} {outcome}")));
            }
        }
        Ok(())
    };
    let comparison = output::interruptible(|| experiment::sweep(&sweep, out, &options, watch));
    if let Err(Error::Interrupted) = comparison {
        note("Stopped. Run the same command to go on.");
    }
    compare::show(&comparison?, report.as_deref(), common.json)
}
