//! Wording for messages.

/// Such as "1 move" or "2 moves".
#[cfg(feature = "learn")]
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A share, such as "12.50%".
pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}
