//! Records as training data.

use std::path::{Path, PathBuf};

use numpy::{IntoPyArray, PyArray1};
use pyo3::prelude::*;
use solitaire_gym::env::Episode;
use solitaire_gym::record::{self, Record, Replay};
use solitaire_gym::{EnvConfig, Outcome, Result, Solitaire, with_game};

use crate::Fallible;
use crate::settings::{Settings, parse};
use crate::stop::Stop;

/// A row for each decision; the first two are flat.
#[derive(Default)]
struct Columns {
    observations: Vec<u8>,
    masks: Vec<i8>,
    actions: Vec<i64>,
    games: Vec<i64>,
    won: Vec<bool>,
}

type Column<'py, T> = Bound<'py, PyArray1<T>>;
type Decisions<'py> =
    (Settings, Column<'py, u8>, Column<'py, i8>, Column<'py, i64>, Column<'py, i64>, Column<'py, bool>);

/// The first record's game, then observations, masks, actions, each row's record and whether that was won.
#[pyfunction]
pub fn read_decisions<'py>(py: Python<'py>, path: PathBuf, env: &str) -> Fallible<Decisions<'py>> {
    let env: EnvConfig = parse("settings", env)?;
    let first = record::lines(&path)?.next().expect("a file without records is refused");
    let game = first?.with_record(|record| record.spec())?;
    let Columns { observations, masks, actions, games, won } =
        Stop::default().run(py, || with_game!(game, G => read::<G>(&path, env)))?;
    let (observations, masks) = (observations.into_pyarray(py), masks.into_pyarray(py));
    Ok((
        Settings { game, env },
        observations,
        masks,
        actions.into_pyarray(py),
        games.into_pyarray(py),
        won.into_pyarray(py),
    ))
}

fn read<G: Solitaire>(path: &Path, env: EnvConfig) -> Result<Columns> {
    let mut columns = Columns::default();
    for (line, game) in record::lines(path)?.zip(0..) {
        line?.with_record(|record: Record| {
            let replay = Replay::<G>::new(&record)?;
            for (position, action) in replay.decisions(env.assist)? {
                let episode = Episode::new(position, env);
                columns.observations.append(&mut episode.observation().into_raw_vec_and_offset().0);
                columns.masks.extend(episode.action_mask());
                columns.actions.push(action as i64);
                columns.games.push(game);
                columns.won.push(replay.outcome == Outcome::Won);
            }
            Ok(())
        })?;
    }
    Ok(columns)
}
