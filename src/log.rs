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

/// Reads an environment variable that holds one of these names, in any case, or its number.
pub fn choice<T: Copy>(variable: &str, choices: &[(&str, u8, T)]) -> Option<T> {
    let given = std::env::var(variable).ok().filter(|given| !given.is_empty())?;
    let chosen =
        choices.iter().find(|(name, number, _)| given.eq_ignore_ascii_case(name) || given.parse() == Ok(*number));
    if chosen.is_none() && enabled(Level::Warning) {
        let names: Vec<_> = choices.iter().map(|(name, ..)| name).collect();
        write_line(format_args!("MIOpen(OpenCL): Warning: ignoring {variable}={given}, which is none of {names:?}"));
    }
    chosen.map(|&(.., value)| value)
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
