//! Messages on stderr, filtered by `MIOPEN_LOG_LEVEL`.

use std::io::Write;
use std::sync::LazyLock;

/// Numbered as `MIOPEN_LOG_LEVEL` is.
#[derive(Clone, Copy, Debug)]
pub enum Level {
    Warning = 4,
    Info = 5,
    Detail = 6,
}

static THRESHOLD: LazyLock<u8> = LazyLock::new(|| {
    let given = std::env::var("MIOPEN_LOG_LEVEL").ok().and_then(|level| level.parse().ok());
    given.filter(|&level| level != 0).unwrap_or(Level::Warning as u8)
});

pub fn enabled(level: Level) -> bool {
    level as u8 <= *THRESHOLD
}

/// Writes one whole line, so that threads do not interleave. A closed stderr must not fail the call.
pub fn write_line(line: std::fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("{line}\n").as_bytes());
}

/// Reads an on/off environment variable, with upstream's spellings.
pub fn switch(name: &str) -> bool {
    std::env::var(name).is_ok_and(|value| ["1", "yes", "true", "enable", "enabled"].contains(&value.as_str()))
}

#[macro_export]
macro_rules! log {
    ($level:ident, $($message:tt)+) => {
        if $crate::log::enabled($crate::log::Level::$level) {
            let level = stringify!($level);
            $crate::log::write_line(format_args!("MIOpen(OpenCL): {level}: {}", format_args!($($message)+)));
        }
    };
}
