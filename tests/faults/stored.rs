//! Whatever happens to the disk cache, a process ends with the right result.

use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{fs, thread};

use MIOpen::runtime::stored_file;
use tempfile::tempdir;

use crate::driver::{driver, succeeds};
use crate::shim;

fn product() -> Command {
    let mut command = driver("gemm -m 4 -n 4 -k 4 -C 1 -V 1");
    command.env("MIOPEN_LOG_LEVEL", "5");
    command
}

fn cached_in(root: &Path) -> Command {
    let mut command = product();
    command.env("MIOPEN_CUSTOM_CACHE_DIR", root);
    command
}

/// Expects the right product, and tells whether anything was compiled from source.
#[track_caller]
fn compiles(command: &mut Command) -> bool {
    let printed = succeeds(command);
    assert!(printed.contains("Verifies OK") && !printed.contains("Warning"), "{printed}");
    printed.contains("Info: compiled ")
}

fn entries(root: &Path) -> Vec<PathBuf> {
    fs::read_dir(root.join("miopen-cl/programs")).into_iter().flatten().map(|it| it.unwrap().path()).collect()
}

#[test]
fn racing_processes_leave_a_cache_that_the_next_one_uses() {
    let root = tempdir().unwrap();
    thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(|| compiles(&mut cached_in(root.path()))))));
    assert!(entries(root.path()).iter().all(|entry| stored_file::read(entry).is_ok()));
    assert!(!compiles(&mut cached_in(root.path())));
    assert!(compiles(cached_in(root.path()).env("MIOPEN_DISABLE_CACHE", "1")));
}

#[test]
fn damaged_and_rejected_entries_are_replaced() {
    let root = tempdir().unwrap();
    assert!(compiles(&mut cached_in(root.path())));
    let damages: [fn(&Path, Vec<u8>); 4] = [
        |entry, _| fs::write(entry, "").unwrap(),
        |entry, whole| fs::write(entry, &whole[..whole.len() / 2]).unwrap(),
        |entry, _| stored_file::write(entry, b"").unwrap(),
        |entry, _| stored_file::write(entry, &b"no program for any driver".repeat(10)).unwrap(),
    ];
    for damage in damages {
        entries(root.path()).iter().for_each(|entry| damage(entry, fs::read(entry).unwrap()));
        assert!(compiles(&mut cached_in(root.path())));
        assert!(!compiles(&mut cached_in(root.path())));
    }
}

#[test]
fn a_full_disk_or_a_kill_in_mid_write_leaves_no_entry() {
    let (root, shim) = (tempdir().unwrap(), shim::build("disk_shim", &["-shared", "-fPIC"]));
    assert!(compiles(cached_in(root.path()).env("LD_PRELOAD", &shim).env("DISK_FAULT", "full")));
    assert_eq!(entries(root.path()), [] as [PathBuf; 0]);
    let killed = cached_in(root.path()).env("LD_PRELOAD", &shim).env("DISK_FAULT", "kill").output().unwrap();
    assert_eq!((killed.status.signal(), entries(root.path()).len()), (Some(libc::SIGKILL), 1));
    assert!(compiles(&mut cached_in(root.path())));
    assert!(!compiles(&mut cached_in(root.path())));
}

#[test]
fn a_disabled_cache_writes_nothing() {
    let root = tempdir().unwrap();
    assert!(compiles(cached_in(root.path()).env("MIOPEN_DISABLE_CACHE", "1")));
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 0);
}

#[test]
fn no_writable_folder_is_needed() {
    // Not even root can create anything below a file.
    let unwritable = Path::new("/dev/null/home");
    let temporary = tempdir().unwrap();
    let homeless = || {
        let mut command = product();
        command.env_remove("XDG_CACHE_HOME").env_remove("POCL_CACHE_DIR").env("TMPDIR", temporary.path());
        command
    };
    assert!(compiles(&mut cached_in(unwritable)));
    assert!(compiles(homeless().env("HOME", unwritable)));
    compiles(homeless().env_remove("HOME"));
}
