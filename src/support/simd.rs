//! Which vector instructions this project's own code uses.

use std::sync::OnceLock;

use fearless_simd::Level;

static LEVEL: OnceLock<Level> = OnceLock::new();

/// The best that the processor has, unless they were [limited](limit).
#[inline]
pub fn level() -> Level {
    *LEVEL.get_or_init(Level::new)
}

/// The instructions of older x86-64 processors.
#[cfg(feature = "cli")]
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
pub enum Instructions {
    Avx2,
    Sse4,
}

/// Keeps the whole process to these instructions. It must come before any use of them.
#[cfg(feature = "cli")]
pub fn limit(instructions: Instructions) -> crate::Result<()> {
    let level = match instructions {
        #[cfg(target_arch = "x86_64")]
        Instructions::Avx2 => Level::new().as_avx2().map(Level::Avx2),
        #[cfg(target_arch = "x86_64")]
        Instructions::Sse4 => Level::new().as_sse4_2().map(Level::Sse4_2),
        #[cfg(not(target_arch = "x86_64"))]
        _ => None,
    };
    let level = level.ok_or_else(|| crate::Error::invalid("this processor lacks those instructions"))?;
    LEVEL.set(level).map_err(|_| crate::Error::invalid("this process has already chosen its instructions"))
}
