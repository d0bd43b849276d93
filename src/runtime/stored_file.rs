//! Files that outlive the process: checksummed, replaced atomically, and private to the user.
//!
//! A file is the checksum of its contents in 32 hex digits, a newline, and the contents. Nothing is synced to the
//! disk, because whatever a crash leaves half written fails its checksum and counts as missing.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::Path;

/// How the names of files that are still being written start. A killed writer leaves one behind.
const UNFINISHED_PREFIX: &str = ".unfinished-";

const WRITABLE_BY_OTHERS: u32 = 0o022;

/// 32 hex digits that are the same in every release. They serve as checksums and as file names.
pub fn digest(bytes: &[u8]) -> String {
    format!("{:032x}", xxhash_rust::xxh3::xxh3_128(bytes))
}

/// The contents. A file that is damaged, or that another user could have planted, is [`io::ErrorKind::InvalidData`].
pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let invalid = |why| Err(io::Error::new(io::ErrorKind::InvalidData, why));
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    // SAFETY: `geteuid` has no preconditions.
    let user = unsafe { libc::geteuid() };
    if ![user, 0].contains(&metadata.uid()) || metadata.mode() & WRITABLE_BY_OTHERS != 0 {
        return invalid("another user can write it");
    }
    let mut stored = Vec::new();
    file.read_to_end(&mut stored)?;
    match stored.split_first_chunk::<33>() {
        Some(([checksum @ .., b'\n'], contents)) if checksum == digest(contents).as_bytes() => Ok(contents.into()),
        _ => invalid("its checksum is wrong"),
    }
}

/// Creates the file's folder if need be. Readers see the old contents or the new, and a failure leaves the old.
pub fn write(path: &Path, contents: &[u8]) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::Builder::new().prefix(UNFINISHED_PREFIX).tempfile_in(folder)?;
    file.write_all(&[digest(contents).as_bytes(), b"\n", contents].concat())?;
    file.persist(path).map(drop).map_err(Into::into)
}

/// Removes the oldest files until the rest hold at most `limit` bytes.
/// What killed writers leave behind ages and goes like any entry.
pub fn trim(folder: &Path, limit: u64) -> io::Result<()> {
    // Other processes may be trimming too, so files can vanish at any point.
    let describe = |file: fs::DirEntry| {
        let metadata = file.metadata().ok()?;
        Some((metadata.modified().ok()?, metadata.len(), file.path()))
    };
    let mut files: Vec<_> = fs::read_dir(folder)?.flatten().filter_map(describe).collect();
    files.sort();
    let mut total = 0;
    for (_, bytes, path) in files.iter().rev() {
        total += bytes;
        if total > limit {
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::PermissionsExt;

    use super::*;

    #[test]
    fn the_format_stays_the_same() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "06b05ab6733a618578af5f94892f3950\nabc").unwrap();
        assert_eq!(read(file.path()).unwrap(), b"abc");
    }

    #[test]
    fn every_truncation_and_flipped_bit_is_noticed() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("entry");
        write(&path, b"contents").unwrap();
        let whole = fs::read(&path).unwrap();
        for at in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[at] ^= 1 << (at % 8);
            for damaged in [&whole[..at], &flipped] {
                fs::write(&path, damaged).unwrap();
                assert_eq!(read(&path).unwrap_err().kind(), io::ErrorKind::InvalidData);
            }
        }
    }

    #[test]
    fn files_are_private_and_others_are_not_trusted() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("new/entry");
        write(&path, b"contents").unwrap();
        let mode = |path: &Path| fs::metadata(path).unwrap().mode() & 0o777;
        assert_eq!([mode(path.parent().unwrap()), mode(&path)], [0o700, 0o600]);
        fs::set_permissions(&path, PermissionsExt::from_mode(0o666)).unwrap();
        assert_eq!(read(&path).unwrap_err().kind(), io::ErrorKind::InvalidData);
    }

    #[test]
    fn racing_writers_never_show_a_mixture() {
        let folder = tempfile::tempdir().unwrap();
        let path = &folder.path().join("new/entry");
        std::thread::scope(|scope| {
            for writer in 1..=4 {
                scope.spawn(move || {
                    for _ in 0..50 {
                        write(path, &[writer; 50_000]).unwrap();
                        let seen = read(path).unwrap();
                        assert_eq!(seen, [seen[0]; 50_000]);
                    }
                });
            }
        });
    }
}
