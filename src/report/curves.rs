//! The learning curves of a group of runs: their mean, and the band between the lowest and the highest.

use serde_json::{Value, json};

use crate::learn::experiment::groups::Group;
use crate::learn::{Metrics, Run, Status};

/// The most points of a curve.
const MAX_POINTS: usize = 100;
/// A point of a training curve pools at least so many games, unless the whole run has fewer.
const FEWEST_GAMES: u64 = 200;

/// A win rate, and the batch at whose end it stands.
type Point<'a> = (&'a Metrics, f64);

/// One run's win rates along an axis, of which there is at least one.
struct Curve {
    points: Vec<[f64; 2]>,
    has_diverged: bool,
}

/// What the page draws of a group: its training games and its validations, each by steps and by time.
pub fn series(name: &str, colour: usize, group: &Group, warn: impl Fn(String)) -> Value {
    let logs = group.runs.iter().filter_map(|run| {
        let metrics =
            Run::metrics(&run.folder).inspect_err(|error| warn(format!("no learning curve: {error}")));
        Some((metrics.ok()?, matches!(run.status, Status::Diverged(_))))
    });
    let logs: Vec<_> = logs.collect();
    let along = |points: fn(&[Metrics]) -> Vec<Point<'_>>, place: fn(&Metrics) -> f64| {
        let curve = |(metrics, has_diverged): &(Vec<Metrics>, bool)| {
            let mut points: Vec<_> =
                points(metrics).into_iter().map(|(batch, rate)| [place(batch), rate]).collect();
            points.extend((points.is_empty() && *has_diverged).then_some([0.0; 2]));
            (!points.is_empty()).then_some(Curve { points, has_diverged: *has_diverged })
        };
        band(&logs.iter().filter_map(curve).collect::<Vec<_>>())
    };
    let both = |points| json!({"steps": along(points, |batch| batch.steps as f64), "seconds": along(points, |batch| batch.seconds)});
    json!({"name": name, "colour": colour, "runs": logs.len(), "training": both(training), "validation": both(validations)})
}

fn validations(metrics: &[Metrics]) -> Vec<Point<'_>> {
    metrics.iter().filter_map(|batch| Some((batch, batch.validation_win_rate?))).collect()
}

/// The training games in pools of about one size. Too few games at the end join the pool before them.
fn training(metrics: &[Metrics]) -> Vec<Point<'_>> {
    let mut left = metrics.iter().fold(0_u64, |games, batch| games.saturating_add(batch.games));
    let size = left.div_ceil(MAX_POINTS as u64).max(FEWEST_GAMES);
    let (mut points, mut wins, mut games) = (Vec::new(), 0.0, 0_u64);
    for batch in metrics.iter().filter(|batch| batch.games > 0) {
        wins += batch.win_rate.unwrap_or(0.0) * batch.games as f64;
        (games, left) = (games.saturating_add(batch.games), left.saturating_sub(batch.games));
        if left == 0 || (games >= size && left >= size) {
            points.push((batch, wins / games as f64));
            (wins, games) = (0.0, 0);
        }
    }
    points
}

impl Curve {
    /// After its end a run keeps its last rate, or has 0 if it diverged, as in the comparison.
    fn at(&self, place: f64) -> f64 {
        let next = self.points.partition_point(|[earlier, _]| *earlier < place);
        match (next.checked_sub(1).map(|last| self.points[last]), self.points.get(next)) {
            (Some([from, low]), Some([to, high])) => low + (high - low) * (place - from) / (to - from),
            (None, Some([_, first])) => *first,
            (Some([_, last]), None) if !self.has_diverged => last,
            _ => 0.0,
        }
    }
}

/// Each point is a place, and then the mean, the lowest and the highest rate there. The places are those of the
/// run that went furthest, from where all have begun.
fn band(curves: &[Curve]) -> Vec<[f64; 4]> {
    let end = |curve: &&Curve| curve.points[curve.points.len() - 1][0];
    let Some(longest) = curves.iter().max_by(|a, b| end(a).total_cmp(&end(b))) else { return Vec::new() };
    let start = curves.iter().map(|curve| curve.points[0][0]).fold(0.0, f64::max);
    let later = longest.points.iter().map(|[place, _]| *place).filter(|place| *place > start);
    let places: Vec<f64> = std::iter::once(start).chain(later).collect();
    let point = |&place: &f64| {
        let rates = || curves.iter().map(|curve| curve.at(place));
        let mean = rates().sum::<f64>() / curves.len() as f64;
        [place, mean, rates().fold(1.0, f64::min), rates().fold(0.0, f64::max)]
            .map(|figure| (figure * 1e5).round() / 1e5)
    };
    places.iter().rev().step_by(places.len().div_ceil(MAX_POINTS)).rev().map(point).collect()
}
