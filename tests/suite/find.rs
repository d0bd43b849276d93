//! Find, the tuning store and their settings, on a problem whose plans are known on every device.

use std::cell::Cell;
use std::path::Path;
use std::process::Command;
use std::{env, fmt, fs};

use MIOpen::elementwise::{Planner, fill_plan};
use MIOpen::runtime::{Call, Capabilities, Location, Plan, Scalar};
use MIOpen::solver::{Access, Effort, Operand, Problem, Request, Solver, Stream, find, likely_workspace};
use MIOpen::tensor::{DataType, Tensor};

use crate::api::{download, sibling_queue, upload};
use crate::common::{STREAM, queue};

/// Each plan writes its own mark. The estimates are wrong: the plans that they favour are the slowest.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Race(&'static str);

const FAVOURITE: f32 = 1.0;
const LIKELY: f32 = 2.0;
const UNLIKELY: f32 = 3.0;
const PLAIN: f32 = 4.0;

/// A CPU takes milliseconds to fill this many, so the plans differ by more than a busy host's time slices.
const ELEMENTS: usize = 1 << 24;

impl Race {
    fn tensor() -> Tensor {
        Tensor::packed(DataType::F32, &[ELEMENTS as u64]).unwrap()
    }

    fn plan(device: &Capabilities, mark: f32, launches: usize, estimate: f64, workspace: u64) -> Plan {
        let (mut plan, scalars) = (Plan::new(format!("mark {mark}")), [Scalar::Fixed(mark.into()), Scalar::ZERO]);
        (0..launches).for_each(|_| plan.append(fill_plan(&Self::tensor(), device), &[Location::operand(0)], &scalars));
        Plan { seconds: estimate, workspace, ..plan }
    }

    fn contenders(&self, device: &Capabilities) -> Vec<Plan> {
        let mut plans = [(FAVOURITE, 60, 1.0, 100), (LIKELY, 12, 1.5, 200), (UNLIKELY, 1, 4.0, 300)]
            .map(|(mark, launches, estimate, workspace)| Self::plan(device, mark, launches, estimate, workspace));
        if self.0 == "broken" {
            plans.iter_mut().for_each(|plan| plan.launches[0].kernel = "absent");
        }
        plans.into()
    }

    fn plain(&self, device: &Capabilities) -> Vec<Plan> {
        vec![Self::plan(device, PLAIN, 1, 1.2, 0)]
    }

    /// The mark of the plan that a call runs.
    fn winner(&self, stream: &Stream, request: &Request, workspace_bytes: u64) -> f32 {
        let (out, workspace) = (upload(&vec![0.0; ELEMENTS]), upload(&[0.0; 100]));
        let buffers = [out.as_ref()];
        stream
            .run(self, request, &Call::new(&buffers, &[]).with_workspace(workspace.as_ref(), workspace_bytes))
            .unwrap();
        stream.queue().finish().unwrap();
        download(&out)[0]
    }

    /// How many plans Find measures, and the mark of the plan that then runs.
    fn find(&self, effort: Effort) -> (usize, f32) {
        let (out, measured) = (upload(&vec![0.0; ELEMENTS]), Cell::new(0));
        find(queue(), self, &Call::new(&[out.as_ref()], &[]), effort, &|done, _| measured.set(done)).unwrap();
        (measured.get(), self.winner(&STREAM, &Request::default(), 0))
    }
}

impl Problem for Race {
    const SOLVERS: &[&dyn Solver<Self>] = &[
        &Planner { id: 1, name: "Contenders", plans: Self::contenders },
        &Planner { id: 2, name: "Plain", plans: Self::plain },
    ];

    fn operands(&self) -> Vec<Operand> {
        vec![Operand::new("out", Self::tensor(), Access::Write)]
    }
}

impl fmt::Display for Race {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "race {}", self.0)
    }
}

#[test]
fn the_fastest_likely_plan_runs_from_then_on_on_every_queue() {
    let (race, other) = (Race("likely"), Stream::new(sibling_queue(false)));
    assert_eq!(race.winner(&other, &Request::default(), 0), FAVOURITE);
    assert_eq!(likely_workspace(&race, queue().capabilities()).unwrap(), 200);
    assert_eq!(race.find(Effort::Estimate), (0, FAVOURITE));
    assert_eq!(race.find(Effort::Likely), (2, LIKELY));
    assert_eq!(race.winner(&other, &Request::default(), 0), LIKELY);
    assert_eq!(race.find(Effort::Likely), (0, LIKELY));
    assert_eq!(race.find(Effort::LikelyAgain), (2, LIKELY));
    // The workspace that a solution was said to need is still enough.
    assert_eq!(race.winner(&other, &Request { solver: Some(1), variant: None }, 100), LIKELY);
}

#[test]
fn the_plain_solver_is_measured_once_all_others_fail() {
    assert_eq!(Race("broken").find(Effort::Likely), (1, PLAIN));
}

const STORE_TEST: &str = "find::exhaustive_results_serve_later_processes_until_they_are_cleaned";

/// Settings are read once in a process, so this starts [`STORE_TEST`] anew, which then does one Find.
#[track_caller]
fn in_new_process(store: &Path, settings: &[(&str, &str)], effort: Effort, expected: (usize, f32)) -> String {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", STORE_TEST, "--nocapture"]).env("TEST_EFFORT", format!("{effort:?}"));
    let output = command.env("MIOPEN_USER_DB_PATH", store).envs(settings.iter().copied()).output().unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert!(printed.contains(&format!("outcome {expected:?}")), "expected {expected:?} in {printed}");
    printed
}

#[test]
fn exhaustive_results_serve_later_processes_until_they_are_cleaned() {
    let efforts = [Effort::Estimate, Effort::Likely, Effort::Exhaustive, Effort::ExhaustiveAgain];
    if let Some(effort) = efforts.into_iter().find(|it| env::var("TEST_EFFORT") == Ok(format!("{it:?}"))) {
        return println!("outcome {:?}", Race("stored").find(effort));
    }
    let folder = tempfile::tempdir().unwrap();
    let (store, enforce) = (folder.path(), |value| [("MIOPEN_FIND_ENFORCE", value)]);
    in_new_process(store, &[], Effort::Likely, (2, LIKELY));
    assert_eq!(fs::read_dir(store).unwrap().count(), 0);
    in_new_process(store, &enforce("search"), Effort::Estimate, (3, UNLIKELY));
    in_new_process(store, &[], Effort::Estimate, (0, UNLIKELY));
    let printed = in_new_process(store, &enforce("sometimes"), Effort::Exhaustive, (0, UNLIKELY));
    assert!(printed.contains("ignoring MIOPEN_FIND_ENFORCE=sometimes"));
    in_new_process(store, &enforce("2"), Effort::Exhaustive, (3, UNLIKELY));

    // A forced solver beats the stored winner, and does not replace it.
    in_new_process(store, &[("MIOPEN_DEBUG_FIND_ONLY_SOLVER", "Plain")], Effort::ExhaustiveAgain, (1, PLAIN));
    in_new_process(store, &[], Effort::Likely, (0, UNLIKELY));

    in_new_process(store, &enforce("DB_CLEAN"), Effort::Exhaustive, (2, LIKELY));
    in_new_process(store, &[], Effort::Estimate, (0, FAVOURITE));
}

#[test]
fn a_store_that_cannot_be_written_fails_no_call() {
    let not_a_folder = tempfile::NamedTempFile::new().unwrap();
    let logging = [("MIOPEN_ENABLE_LOGGING_CMD", "1"), ("MIOPEN_LOG_LEVEL", "5")];
    let printed = in_new_process(not_a_folder.path(), &logging, Effort::Exhaustive, (3, UNLIKELY));
    for words in ["cannot store tuning results", "./bin/MIOpenDriver race stored", "running Contenders mark 3"] {
        assert!(printed.contains(words), "{words:?} is not in {printed}");
    }
}
