//! Compiled programs on disk. An entry that is damaged, or cannot be written, only costs a compilation.

use std::io::{self, Write};
use std::path::PathBuf;
use std::{env, fs};

use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

pub struct Cache {
    folder: PathBuf,
}

/// The place of one cubin. The file holds a checksum of the key and the cubin, then the cubin.
pub struct Entry<'a> {
    cache: &'a Cache,
    key: String,
}

impl Cache {
    /// `$NUGGETS_CUDA_CACHE`, or a folder in the user's cache.
    pub fn locate() -> Option<Self> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        let users = || variable("XDG_CACHE_HOME").or_else(|| Some(env::home_dir()?.join(".cache")));
        let folder = variable("NUGGETS_CUDA_CACHE").or_else(|| Some(users()?.join("nuggets")))?;
        Some(Self { folder })
    }

    /// The entry for everything that a cubin depends on.
    pub fn entry<'a>(&self, inputs: impl IntoIterator<Item = &'a [u8]>) -> Entry<'_> {
        let hash = inputs.into_iter().fold(Sha256::new(), |hash, input| hash.chain_update(Sha256::digest(input)));
        Entry { cache: self, key: format!("{:x}", hash.finalize()) }
    }
}

impl Entry<'_> {
    pub fn load(&self) -> Option<Vec<u8>> {
        let file = fs::read(self.path()).ok()?;
        let (checksum, cubin) = file.split_first_chunk()?;
        (*checksum == self.checksum(cubin)).then(|| cubin.to_vec())
    }

    /// The file appears by a rename, so readers and other writers never see a part of it.
    pub fn store(&self, cubin: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.cache.folder)?;
        let mut file = NamedTempFile::new_in(&self.cache.folder)?;
        file.write_all(&self.checksum(cubin))?;
        file.write_all(cubin)?;
        file.persist(self.path())?;
        Ok(())
    }

    fn path(&self) -> PathBuf {
        self.cache.folder.join(&self.key)
    }

    fn checksum(&self, cubin: &[u8]) -> [u8; 32] {
        Sha256::new().chain_update(&self.key).chain_update(cubin).finalize().into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_damaged_or_misplaced_entry_is_a_miss() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().join("new") };
        let (entry, other) = (cache.entry([&b"ab"[..], b"c"]), cache.entry([&b"a"[..], b"bc"]));
        entry.store(b"cubin").unwrap();
        assert_eq!(entry.load().unwrap(), b"cubin");

        let whole = fs::read(entry.path()).unwrap();
        fs::write(other.path(), &whole).unwrap();
        assert_eq!(other.load(), None);
        for index in 0..whole.len() {
            let mut flipped = whole.clone();
            flipped[index] ^= 1;
            for damaged in [&flipped, &whole[..index]] {
                fs::write(entry.path(), damaged).unwrap();
                assert_eq!(entry.load(), None);
            }
        }
    }

    #[test]
    fn concurrent_writers_leave_a_whole_entry() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache { folder: folder.path().into() };
        let entry = &cache.entry([]);
        std::thread::scope(|scope| {
            for writer in 1..5 {
                scope.spawn(move || {
                    for _ in 0..20 {
                        entry.store(&vec![writer; 10_000 * usize::from(writer)]).unwrap();
                        let cubin = entry.load().unwrap();
                        assert_eq!(cubin.len(), 10_000 * usize::from(cubin[0]));
                    }
                });
            }
        });
    }
}
