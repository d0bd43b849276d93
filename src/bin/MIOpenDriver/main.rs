//! Runs, verifies, times and tunes single problems from the command line.

// The crate's name is the program's.
#![allow(non_snake_case)]
#![forbid(unsafe_code)]

mod bench;
mod job;
mod operations;
mod run;
mod sweep;
mod tune;

use std::process::ExitCode;

use MIOpen::error::Result;
use MIOpen::runtime::Device;
use clap::{ArgMatches, Args, Command, FromArgMatches};

/// Like `println!`, but a reader that has gone away, as `head` does, ends the program quietly.
#[macro_export]
macro_rules! say {
    ($($message:tt)+) => {{
        use std::io::Write;
        if writeln!(std::io::stdout(), $($message)+).is_err() {
            std::process::exit(1);
        }
    }};
}

fn command() -> Command {
    Command::new("MIOpenDriver")
        .about("Runs, verifies, times and tunes single problems")
        .display_name("MIOpen")
        .version(concat!("(version: 2.20.0), miopen-cl ", env!("CARGO_PKG_VERSION")))
        .subcommand_required(true)
        .arg_required_else_help(true)
        .subcommands(operations::commands())
        .subcommand(tune::Tune::augment_args(Command::new("tune")))
        .subcommand(sweep::Sweep::augment_args(Command::new("sweep")))
        .subcommand(Command::new("devices").about("Lists the OpenCL devices; MIOPEN_CL_DEVICE chooses among them"))
}

fn list_devices() -> Result<()> {
    let (devices, preferred) = (Device::all()?, Device::preferred());
    for (index, device) in devices.iter().enumerate() {
        let mark = if preferred.as_ref().is_ok_and(|preferred| preferred == device) { '*' } else { ' ' };
        let device = &device.capabilities;
        let kind = if device.is_cpu { "CPU" } else { "GPU" };
        say!(
            "{mark} {index}: {} ({kind}, {} compute units, driver {})",
            device.name,
            device.compute_units,
            device.driver
        );
    }
    preferred.map(drop)
}

fn parsed<T: FromArgMatches>(flags: &ArgMatches) -> T {
    T::from_arg_matches(flags).unwrap_or_else(|error| error.exit())
}

fn main() -> ExitCode {
    let matches = command().get_matches();
    let (name, flags) = matches.subcommand().expect("a subcommand is required");
    let outcome = match name {
        "devices" => list_devices(),
        "tune" => parsed::<tune::Tune>(flags).run(),
        "sweep" => parsed::<sweep::Sweep>(flags).run(),
        _ => operations::jobs(&matches).and_then(|jobs| parsed::<run::Options>(flags).run(&jobs)),
    };
    outcome.map_or_else(
        |error| {
            eprintln!("MIOpenDriver: {error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

#[test]
fn no_flags_clash() {
    command().debug_assert();
}
