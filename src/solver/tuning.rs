//! The results of exhaustive searches, on disk. Any failure here only costs speed.
//!
//! Each problem on each device has a file of its own, so processes need no lock to keep each other's results.
//! `docs/settings.md` gives the format.

use std::fs;
use std::io::ErrorKind;
use std::path::PathBuf;
use std::sync::LazyLock;

use super::measurements::{Measurement, Subject};
use crate::log;
use crate::runtime::stored_file;

const FORMAT: &str = "miopen-cl tuning 1\n";

/// Runners-up serve calls whose workspace is too small for the winner, and calls that name a solver.
const PLANS_STORED: usize = 16;

/// Beyond this many bytes, the results that were stored longest ago go.
const LIMIT: u64 = 16 << 20;

static USER: LazyLock<Option<Store>> = LazyLock::new(|| {
    let custom = std::env::var_os("MIOPEN_USER_DB_PATH").filter(|root| !root.is_empty());
    // Another format gets another folder, which keeps it clear of this one's trimming.
    let folder = custom.map(PathBuf::from).or_else(dirs::config_dir)?.join("miopen-cl/tuning-1");
    std::path::absolute(folder).ok().map(|folder| Store { folder })
});

pub(super) struct Store {
    folder: PathBuf,
}

impl Store {
    pub fn user() -> Option<&'static Self> {
        USER.as_ref()
    }

    pub fn read(&self, subject: &Subject) -> Option<Vec<Measurement>> {
        let path = self.path(subject);
        let why = match stored_file::read(&path).map(|contents| parse(subject, &contents)) {
            Ok(Some(measurements)) => return Some(measurements),
            Err(error) if error.kind() == ErrorKind::NotFound => return None,
            Ok(None) => "its format is unknown".into(),
            Err(error) => error.to_string(),
        };
        log!(Info, "ignoring {}: {why}", path.display());
        None
    }

    pub fn write(&self, subject: &Subject, fastest_first: &[Measurement]) {
        let line = |it: &Measurement| format!("{} {:.3e} {}\n", it.solver, it.seconds, it.variant);
        let contents = heading(subject) + &fastest_first.iter().take(PLANS_STORED).map(line).collect::<String>();
        let Some(path) = self.changeable_path(subject) else { return };
        let written = stored_file::write(&path, contents.as_bytes());
        if let Err(error) = written.and_then(|()| stored_file::trim(&self.folder, LIMIT)) {
            log!(Warning, "cannot store tuning results in {}: {error}", self.folder.display());
        }
    }

    pub fn remove(&self, subject: &Subject) {
        self.changeable_path(subject).map(fs::remove_file);
    }

    fn path(&self, Subject { device, problem }: &Subject) -> PathBuf {
        self.folder.join(stored_file::digest(format!("{device}\n{problem}").as_bytes()))
    }

    /// `None` where a later release has written.
    fn changeable_path(&self, subject: &Subject) -> Option<PathBuf> {
        let is_newer = |path: &PathBuf| stored_file::read(path).is_ok_and(|it| !it.starts_with(FORMAT.as_bytes()));
        Some(self.path(subject)).filter(|path| !is_newer(path))
    }
}

fn heading(Subject { device, problem }: &Subject) -> String {
    format!("{FORMAT}{device}\n{problem}\n")
}

fn parse(subject: &Subject, contents: &[u8]) -> Option<Vec<Measurement>> {
    let measurement = |line: &str| {
        let (solver, rest) = line.split_once(' ')?;
        let (seconds, variant) = rest.split_once(' ')?;
        let seconds = seconds.parse().ok().filter(|seconds: &f64| (0.0..f64::INFINITY).contains(seconds))?;
        Some(Measurement { solver: solver.parse().ok()?, variant: variant.into(), seconds })
    };
    str::from_utf8(contents).ok()?.strip_prefix(&heading(subject))?.lines().map(measurement).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NAME: &str = "34ae59bdcc46985ca707db34c1416a69";
    const STORED: &str = "19258a1e789a2cc39c2905b422cb87a1\n\
        miopen-cl tuning 1\nA GPU, 8 compute units\ngemm -m 1\n3 1.250e-5 128x64 split 2\n1 2.000e-3 \n";

    fn example() -> (tempfile::TempDir, Store, Subject, Vec<Measurement>) {
        let folder = tempfile::tempdir().unwrap();
        let store = Store { folder: folder.path().into() };
        let subject = Subject { device: "A GPU, 8 compute units".into(), problem: "gemm -m 1".into() };
        let measurements = [(3, "128x64 split 2", 1.25e-5), (1, "", 2e-3)]
            .map(|(solver, variant, seconds)| Measurement { solver, variant: variant.into(), seconds });
        (folder, store, subject, measurements.into())
    }

    #[test]
    fn format_1_stays_the_same() {
        let (folder, store, subject, measurements) = example();
        store.write(&subject, &measurements);
        let path = fs::read_dir(&folder).unwrap().next().unwrap().unwrap().path();
        assert_eq!((path.file_name().unwrap().to_str().unwrap(), &*fs::read_to_string(&path).unwrap()), (NAME, STORED));
        assert_eq!(store.read(&subject), Some(measurements));
        assert_eq!(store.read(&Subject { device: "Another".into(), ..subject }), None);
    }

    #[test]
    fn damage_counts_as_missing_and_is_replaced() {
        let (_folder, store, subject, measurements) = example();
        fs::write(store.path(&subject), &STORED[..STORED.len() - 3]).unwrap();
        assert_eq!(store.read(&subject), None);
        for line in ["3", "3 fast a", "3 NaN a", "3 -1 a", "x 1 a"] {
            stored_file::write(&store.path(&subject), (heading(&subject) + line).as_bytes()).unwrap();
            assert_eq!(store.read(&subject), None, "{line}");
        }
        store.write(&subject, &measurements);
        assert_eq!(store.read(&subject), Some(measurements));
    }

    #[test]
    fn a_newer_format_is_left_alone() {
        let (_folder, store, subject, measurements) = example();
        stored_file::write(&store.path(&subject), b"miopen-cl tuning 2\n").unwrap();
        store.write(&subject, &measurements);
        store.remove(&subject);
        assert_eq!(store.read(&subject), None);
        assert_eq!(stored_file::read(&store.path(&subject)).unwrap(), b"miopen-cl tuning 2\n");
    }

    #[test]
    fn racing_writers_keep_each_others_results() {
        let (_folder, store, subject, measurements) = &example();
        let subjects = Vec::from_iter((0..16).map(|m| Subject { problem: format!("gemm -m {m}"), ..subject.clone() }));
        std::thread::scope(|scope| {
            for subject in &subjects {
                scope.spawn(|| store.write(subject, measurements));
            }
        });
        assert!(subjects.iter().all(|subject| store.read(subject).as_ref() == Some(measurements)));
    }
}
