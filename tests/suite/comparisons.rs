//! comparisons.
