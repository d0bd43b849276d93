//! `MIOpenDriver` as a user's script sees it.

use std::fs;
use std::process::{Command, Output};

use crate::shim;

pub fn driver(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_MIOpenDriver"));
    shim::VARIABLES.iter().fold(command.args(arguments.split_whitespace()), Command::env_remove);
    command
}

/// Standard output, then standard error.
pub fn text(output: &Output) -> String {
    String::from_utf8_lossy(&[&output.stdout[..], &output.stderr].concat()).into()
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{command:?}: {}", text(&output));
    text(&output)
}

/// Expects a message and an ordinary exit, which a panic is not.
#[track_caller]
fn fails(command: &mut Command, words: &str) -> String {
    let output = command.output().unwrap();
    assert!(matches!(output.status.code(), Some(1 | 2)) && text(&output).contains(words), "{command:?}: {output:?}");
    text(&output)
}

#[test]
fn a_convolution_prints_the_lines_that_scripts_scrape() {
    let printed = succeeds(&mut driver("conv -n 2 -c 4 -H 9 -W 8 -k 6 -p 1 -q 1 -m conv -g 1 -b 1 -t 1 -i 2 -S Plain"));
    for line in [
        "GPU Kernel Time Forward Conv. Elapsed: ",
        "GPU Kernel Time Backward Data Conv. Elapsed: ",
        "GPU Kernel Time Backward Weights Conv. Elapsed: ",
        "stats: name, n, c, ho, wo, x, y, k, flopCnt, bytesRead, bytesWritten, GFLOPs, GB/s, timeMs",
        "stats: fwd-conv3x3u1, 2, 4, 9, 8, 3, 3, 6, 62208, 3168, 3456, ",
        "Forward Convolution Verifies OK",
        "Backward Convolution Bias Verifies OK",
        "Backward Convolution Data Verifies OK",
        "Backward Convolution Weights Verifies OK",
    ] {
        assert!(printed.lines().any(|printed| printed.starts_with(line)), "{line} is not in {printed}");
    }
}

#[test]
fn bad_arguments_exit_with_a_reason() {
    for (arguments, words) in [
        ("", "Usage"),
        ("convfp64", "unrecognized subcommand"),
        ("conv --nonsense 1", "--nonsense"),
        ("conv -n", "value is required"),
        ("conv -n -1", "invalid value"),
        ("conv -n 0", "must be positive"),
        ("conv -u 0", "stride 0"),
        ("conv -y 0", "filter 0"),
        ("conv -g 2", "groups"),
        ("conv -g 0", "groups"),
        ("conv -m trans -Y 1", "output pad"),
        ("conv -I NHHC", "layout"),
        ("conv --out_size 3", "rank"),
        ("conv -n 4000000000 -c 4000000000", "limit"),
        ("conv -S Nonsense", "no solver"),
        ("convint8 -F 4", "forward i8"),
        ("gemm --lda 3", "lda"),
        ("gemm -m 2000000 -n 2000000 -k 1", "cannot allocate"),
        ("gemm --variant nonsense", "no variant"),
        ("tune", "required"),
        ("tune gemm --nonsense", "--nonsense"),
        ("sweep /nonexistent", "cannot read"),
    ] {
        fails(&mut driver(arguments), words);
    }
}

#[test]
fn the_commands_in_the_manual_run() {
    let store = tempfile::tempdir().unwrap();
    let commands = include_str!("../../docs/driver.md").lines().filter_map(|line| line.strip_prefix("$ MIOpenDriver "));
    let run = |arguments| succeeds(driver(arguments).env("MIOPEN_USER_DB_PATH", store.path()));
    let printed: String = commands.filter(|arguments| !arguments.contains("--file")).map(run).collect();
    assert!(printed.contains("Verifies OK") && printed.contains("tuned:"), "{printed}");
}

#[test]
fn a_sweep_goes_on_past_a_bad_line() {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "# a comment\n\ngemm --nonsense\ngemm -m 4 -n 4 -k 4 -C 1 # another\n").unwrap();
    let printed = fails(driver("sweep --plans 1").arg(file.path()), "FAILED: unexpected argument");
    assert_eq!(printed.lines().filter(|line| line.contains(" wall ")).count(), 1, "{printed}");
}

#[test]
fn a_log_can_be_tuned_and_later_processes_use_the_result() {
    let folder = tempfile::tempdir().unwrap();
    let (log, problem) = (folder.path().join("log"), "tensorop --input 4x100 --output 4x1 -o sum");
    fs::write(&log, format!("Epoch 1\nMIOpen(OpenCL): Command ./bin/MIOpenDriver {problem}\n").repeat(2)).unwrap();
    let in_folder = |command: &mut Command| {
        succeeds(command.env("MIOPEN_USER_DB_PATH", folder.path()).env("MIOPEN_LOG_LEVEL", "5"))
    };
    let first = in_folder(driver("tune --file").arg(&log));
    let winners = Vec::from_iter(first.lines().filter_map(|line| line.strip_prefix("  tuned:")?.split_once(" us  ")));
    assert!(winners.len() == 1 && first.contains("its estimate is"), "{first}");
    let (solver, variant) = winners[0].1.split_once(' ').unwrap();
    assert!(in_folder(&mut driver(problem)).contains(&format!("/{solver}, Variant: {variant}\n")));
    assert!(!in_folder(&mut driver(&format!("tune {problem}"))).contains("its estimate is"));
    assert!(in_folder(&mut driver(&format!("tune --again {problem}"))).contains("its estimate is"));
}

#[test]
fn without_a_loader_or_a_device_the_message_says_what_to_install() {
    let folder = tempfile::tempdir().unwrap();
    fails(driver("gemm").env("OCL_ICD_VENDORS", folder.path()).env_remove("OCL_ICD_FILENAMES"), "pocl-opencl-icd");
    fs::write(folder.path().join("libOpenCL.so.1"), "").unwrap();
    fails(driver("gemm").env("LD_LIBRARY_PATH", folder.path()), "ocl-icd-libopencl1");
    assert!(succeeds(driver("--version").env("LD_LIBRARY_PATH", folder.path())).contains("2.20.0"));
}

#[test]
fn the_device_list_marks_the_one_in_use() {
    assert!(succeeds(driver("devices").env("MIOPEN_CL_DEVICE", "0")).starts_with("* 0: "));
    fails(driver("devices").env("MIOPEN_CL_DEVICE", "nonsense"), "matches none");
}

#[test]
fn a_default_find_leaves_slow_serial_builds_to_later_processes() {
    let shim = shim::build("as_slow_nvidia", &shim::BEFORE_LOADER);
    let cache = tempfile::tempdir().unwrap();
    let compiled_and_measured = || {
        let mut find = driver("gemm -m 64 -n 64 -k 16 -C 1 -V 1 -S -1");
        find.env("OPENCL_DYLIB_PATH", &shim).env("MIOPEN_CUSTOM_CACHE_DIR", cache.path());
        let printed = succeeds(find.env("MIOPEN_LOG_LEVEL", "5"));
        assert!(printed.contains("Verifies OK") && printed.contains("to a later process"), "{printed}");
        ["Info: compiled ", "its estimate is"].map(|words| printed.matches(words).count())
    };
    assert_eq!(compiled_and_measured(), [1, 1]);
    assert_eq!(compiled_and_measured(), [1, 2]);
}
