//! A file-sync tool between two folders, which behaves as Syncthing does. It spares no file.

use std::{
    collections::{BTreeMap, BTreeSet},
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

type Files = BTreeMap<PathBuf, (Vec<u8>, SystemTime)>;

/// Two folders, and what both held after the last run.
pub struct FileSync {
    folders: [PathBuf; 2],
    agreed: Files,
    conflicts: usize,
}

impl FileSync {
    /// Neither need exist yet.
    pub fn new(one: PathBuf, other: PathBuf) -> Self {
        Self { folders: [one, other], agreed: Files::new(), conflicts: 0 }
    }

    /// Makes the folders equal, and returns how many conflict copies it has made so far. A change
    /// beats a deletion. Of two changes the later keeps the name, and the other becomes a copy.
    pub fn run(&mut self) -> usize {
        let [one, other] = self.folders.clone().map(|folder| read_all(&folder, Path::new("")));
        let mut merged = Files::new();
        for name in BTreeSet::from_iter(one.keys().chain(other.keys())) {
            let before = self.agreed.get(name).map(|(bytes, _)| bytes);
            let mut changed =
                Vec::from_iter([one.get(name), other.get(name)].into_iter().flatten());
            let is_on_both = changed.len() == 2;
            changed.retain(|(bytes, _)| Some(bytes) != before);
            changed.dedup_by_key(|(bytes, _)| bytes.clone());
            changed.sort_by_key(|(_, time)| *time);

            let newest = changed.pop().or(one.get(name).filter(|_| is_on_both));
            merged.extend(newest.map(|file| (name.clone(), file.clone())));
            if let Some(loser) = changed.pop() {
                self.conflicts += 1;
                let mut copy = name.with_extension(format!("sync-conflict-{}", self.conflicts));
                name.extension().map(|extension| copy.add_extension(extension));
                merged.insert(copy, loser.clone());
            }
        }

        for (folder, files) in self.folders.iter().zip([one, other]) {
            write_changes(folder, &files, &merged);
        }
        self.agreed = merged;
        self.conflicts
    }
}

fn read_all(root: &Path, folder: &Path) -> Files {
    let mut files = Files::new();
    for entry in fs::read_dir(root.join(folder)).into_iter().flatten().map(Result::unwrap) {
        let name = folder.join(entry.file_name());
        if entry.path().is_dir() {
            files.extend(read_all(root, &name));
        } else {
            let time = entry.metadata().unwrap().modified().unwrap();
            files.insert(name, (fs::read(entry.path()).unwrap(), time));
        }
    }
    files
}

fn write_changes(root: &Path, old: &Files, new: &Files) {
    for name in old.keys().filter(|name| !new.contains_key(*name)) {
        fs::remove_file(root.join(name)).unwrap();
    }
    for (name, (bytes, time)) in new {
        if old.get(name).is_none_or(|(old_bytes, _)| old_bytes != bytes) {
            let path = root.join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            let arriving = path.with_file_name(".syncing.tmp");
            fs::write(&arriving, bytes).unwrap();
            File::open(&arriving).unwrap().set_modified(*time).unwrap();
            fs::rename(arriving, path).unwrap();
        }
    }
}
