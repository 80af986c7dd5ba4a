//! Sweeps over settings and seeds, and the comparison of runs.

use std::cell::RefCell;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::json;
use solitaire_gym::learn::experiment::{
    self, CompareOptions, GroupComparison, PlannedRun, Sweep, SweepEvent, SweepOptions, TrainOptions,
};
use solitaire_gym::{Result, files, report};

use crate::Fallible;
use crate::settings::parse;
use crate::stop::Stop;
use crate::training::Config;

#[derive(Deserialize)]
struct Plan {
    config: Config,
    vary: Vec<(String, Vec<String>)>,
    seeds: u64,
}

fn read_sweep(plan: &str) -> Result<Sweep> {
    let Plan { config, vary, seeds } = parse("sweep", plan)?;
    Ok(vary.iter().fold(Sweep::new(config.builder()?, seeds), |sweep, (key, values)| sweep.vary(key, values)))
}

/// Each run's name, and the run as JSON.
#[pyfunction]
pub fn plan_sweep(py: Python, plan: &str) -> Fallible<Vec<(String, String)>> {
    let runs = Stop::default().run(py, || read_sweep(plan)?.plan())?;
    Ok(runs.iter().map(|run| (run.name.clone(), json!(run).to_string())).collect())
}

/// Returns the outcome as JSON.
#[pyfunction]
pub fn train_planned(
    py: Python,
    run: &str,
    folder: PathBuf,
    threads: usize,
    device: &str,
) -> Fallible<String> {
    let run: PlannedRun = parse("the planned run", run)?;
    let options = TrainOptions { threads: Some(threads), processor: device.parse()?, resume: true };
    let outcome = Stop::default().run(py, || run.train(&folder, &options, |_| ControlFlow::Continue(())))?;
    Ok(json!(outcome).to_string())
}

/// `threads` are those of all runs, and of each. `callback` gets the name and the outcome of each run that ends.
#[pyfunction]
pub fn sweep(
    py: Python,
    plan: &str,
    out: PathBuf,
    threads: (Option<usize>, usize),
    device: &str,
    page: Option<PathBuf>,
    callback: Py<PyAny>,
) -> Fallible<String> {
    let options =
        SweepOptions { threads: threads.0, threads_per_run: Some(threads.1), processor: device.parse()? };
    let stop = Stop::default();
    let watch = |event: SweepEvent| match event {
        // Only now, since the page may be meant for the sweep's new folder.
        SweepEvent::Started { .. } => files::check_writable(page.as_deref()),
        SweepEvent::Progress { .. } => Ok(()),
        SweepEvent::Ended { name, outcome, .. } => {
            let called =
                Python::attach(|py| callback.call1(py, (name, json!(outcome).to_string())).map(drop));
            called.map_err(|raised| stop.raise(raised))
        }
    };
    stop.run(py, || answer(&experiment::sweep(&read_sweep(plan)?, &out, &options, watch)?, page.as_deref()))
}

#[pyfunction]
pub fn compare_runs(
    py: Python,
    folders: Vec<PathBuf>,
    split: &str,
    deals: Option<u64>,
    threads: Option<usize>,
    device: &str,
    page: Option<PathBuf>,
) -> Fallible<String> {
    let options = CompareOptions { split: split.parse()?, deals, threads, processor: device.parse()? };
    files::check_writable(page.as_deref())?;
    Stop::default().run(py, || answer(&experiment::compare(&folders, &options, |_, _| ())?, page.as_deref()))
}

/// Writes the page, and returns JSON: the groups, their table, and any warnings.
fn answer(comparison: &GroupComparison, page: Option<&Path>) -> Result<String> {
    let warnings = RefCell::new(comparison.warnings.clone());
    if let Some(path) = page {
        let warn = |warning| warnings.borrow_mut().push(warning);
        files::write_atomically(path, report::groups_page(comparison, warn).as_bytes())?;
    }
    let table = json!({
        "text": report::groups_text(comparison),
        "caption": comparison.caption(),
        "cells": comparison.cells(),
        "notes": comparison.notes(),
    });
    Ok(json!({"groups": comparison.groups, "table": table, "warnings": warnings.into_inner()}).to_string())
}
