//! Confidence intervals.

/// The normal quantile of a two-sided 95% interval.
pub(crate) const Z: f64 = 1.959_963_984_540_054;

/// Wilson's 95% score interval for a proportion.
pub fn wilson_interval(successes: u64, trials: u64) -> [f64; 2] {
    let lower = |successes: u64| {
        let (hits, all) = (successes as f64, trials as f64);
        let spread = Z * (hits * (all - hits) / all + Z * Z / 4.0).sqrt();
        if successes == 0 { 0.0 } else { (hits + Z * Z / 2.0 - spread) / (all + Z * Z) }
    };
    [lower(successes), 1.0 - lower(trials - successes)]
}

/// Bonett and Price's 95% interval for the difference of two proportions over the same `trials`,
/// of which only the first succeeded in `gained` and only the second in `dropped`.
pub fn paired_interval(gained: u64, dropped: u64, trials: u64) -> [f64; 2] {
    let all = trials as f64 + 2.0;
    let [up, down] = [gained, dropped].map(|count| (count as f64 + 1.0) / all);
    let margin = Z * ((up + down - (up - down).powi(2)) / all).sqrt();
    [(up - down - margin).max(-1.0), (up - down + margin).min(1.0)]
}
