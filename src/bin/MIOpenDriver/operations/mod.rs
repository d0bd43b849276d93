//! One file for each operation, which turns its flags into jobs.

mod conv;
mod gemm;
mod layers;
mod pool;

use std::collections::HashSet;
use std::path::Path;
use std::{fs, io};

use MIOpen::error::{Error, Result};
use MIOpen::require;
use MIOpen::tensor::{DataType, Tensor};
use clap::{ArgMatches, Args, Command};

use crate::job::Job;
use crate::run::Options;

const OPERATIONS: &[Entry] = &[
    // In the order of `--help`.
    entry::<conv::Conv>(),
    entry::<pool::Pool>(),
    entry::<gemm::Gemm>(),
    entry::<layers::Activ>(),
    entry::<layers::Bnorm>(),
    entry::<layers::Softmax>(),
    entry::<layers::Lrn>(),
    entry::<layers::Tensorop>(),
    entry::<layers::CbaInfer>(),
];

/// An operation's flags. It must parse whatever its problems print.
trait Operation: Args {
    const NAME: &str;

    /// Each is a subcommand: the name, then the type's suffix.
    const TYPES: &[DataType] = &DataType::FLOATS;

    /// Changes the short forms or defaults of the [`Options`] where upstream's differ for this operation.
    fn adjust(command: Command) -> Command {
        command
    }

    /// One for each direction that was asked for.
    fn jobs(&self, data_type: DataType) -> Result<Vec<Job>>;
}

struct Entry {
    name: &'static str,
    types: &'static [DataType],
    flags: fn(Command) -> Command,
    jobs: fn(&ArgMatches, DataType) -> Result<Vec<Job>>,
}

const fn entry<O: Operation>() -> Entry {
    Entry {
        name: O::NAME,
        types: O::TYPES,
        flags: |command| O::adjust(Options::augment_args(O::augment_args(command))),
        jobs: |flags, data_type| O::from_arg_matches(flags).map_err(bad_flags)?.jobs(data_type),
    }
}

fn bad_flags(error: clap::Error) -> Error {
    Error::BadParm(error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").into())
}

fn subcommands() -> impl Iterator<Item = (String, &'static Entry, DataType)> {
    OPERATIONS.iter().flat_map(|entry| {
        entry
            .types
            .iter()
            .map(move |&data_type| (format!("{}{}", entry.name, data_type.driver_suffix()), entry, data_type))
    })
}

pub fn commands() -> impl Iterator<Item = Command> {
    subcommands().map(|(name, entry, data_type)| {
        let command = (entry.flags)(Command::new(name)).allow_negative_numbers(true).args_override_self(true);
        let suffixes = entry.types.iter().map(|it| it.driver_suffix()).filter(|suffix| !suffix.is_empty());
        let suffixes = suffixes.collect::<Vec<_>>().join(", ");
        let about = format!("{} [suffixes: {suffixes}]", command.get_about().cloned().unwrap_or_default());
        command.about(about).hide(data_type != DataType::F32)
    })
}

/// The jobs of the subcommand in `matches`, which is one of [`commands`].
pub fn jobs(matches: &ArgMatches) -> Result<Vec<Job>> {
    let (given, flags) = matches.subcommand().expect("a subcommand is required");
    let (_, entry, data_type) = subcommands().find(|(name, ..)| name == given).expect("clap knows no other names");
    (entry.jobs)(flags, data_type)
}

/// The distinct problems in a file, or in standard input for `-`.
pub fn read_lines(file: &Path) -> Result<Vec<String>> {
    let text = if file == "-" { io::read_to_string(io::stdin()) } else { fs::read_to_string(file) };
    let text = text.map_err(|error| Error::Other(format!("cannot read {}: {error}", file.display())))?;
    // A log holds each problem after the program's name, among other messages.
    let is_log = text.lines().any(|line| !line.starts_with('#') && line.contains("MIOpenDriver "));
    let problems = text.lines().filter_map(|line| {
        let line = if is_log { line.split_once("MIOpenDriver ")?.1 } else { line };
        Some(line.split(" #").next()?.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))
    });
    let mut seen = HashSet::new();
    Ok(problems.filter(|&line| seen.insert(line)).map(String::from).collect())
}

/// The jobs of a line of arguments.
pub fn parse(line: &str) -> Result<Vec<Job>> {
    let command = Command::new("MIOpenDriver").no_binary_name(true).subcommand_required(true).subcommands(commands());
    jobs(&command.try_get_matches_from(line.split_whitespace()).map_err(bad_flags)?)
}

/// Reads `2x3x8x8`.
fn numbers(text: &str) -> Result<Vec<u64>> {
    let parsed: Result<_, _> = text.split('x').map(str::parse).collect();
    parsed.map_err(|_| Error::BadParm(format!("{text} is not a list of numbers such as 2x3x8x8")))
}

/// `layout` is empty for NCHW, the axes' letters from outermost to innermost, or strides such as `48x1x12x3`.
fn laid_out(data_type: DataType, lengths: &[u64], layout: &str) -> Result<Tensor> {
    if layout.is_empty() {
        return Tensor::packed(data_type, lengths);
    }
    if layout.starts_with(|first: char| first.is_ascii_digit()) {
        return Tensor::new(data_type, lengths, &numbers(layout)?);
    }
    let axes = if lengths.len() == 5 { "NCDHW" } else { "NCHW" };
    let order: Vec<_> = layout.chars().filter_map(|letter| axes.find(letter)).collect();
    let is_permutation = layout.len() == lengths.len() && (0..lengths.len()).all(|axis| order.contains(&axis));
    require!(is_permutation, "the layout {layout} is neither an order of {axes} nor a list of strides")?;
    Tensor::packed_in_order(data_type, lengths, &order)
}

/// Reads lengths with an optional layout: `2x3x8x8,NHWC`.
fn described(data_type: DataType, text: &str) -> Result<Tensor> {
    let (lengths, layout) = text.split_once(',').unwrap_or((text, ""));
    laid_out(data_type, &numbers(lengths)?, layout)
}

/// Checks that parsing what `problem` prints gives it back, apart from the strides of axes of length 1.
#[cfg(test)]
fn assert_round_trip(problem: &impl MIOpen::solver::Problem) {
    let line = problem.to_string();
    let jobs = parse(&line).unwrap_or_else(|error| panic!("{line}: {error}"));
    assert_eq!(Vec::from_iter(jobs.iter().map(|job| job.problem.to_string())), [line.as_str()]);
    for (given, parsed) in problem.operands().into_iter().zip(jobs[0].problem.operands()) {
        let is_same = match (&given.tensor, &parsed.tensor) {
            (Some(given), Some(parsed)) => given.has_layout_of(parsed) && given.data_type() == parsed.data_type(),
            (given, parsed) => given == parsed,
        };
        assert!(is_same && given.access == parsed.access, "{line}: {given:?} became {parsed:?}");
    }
}
