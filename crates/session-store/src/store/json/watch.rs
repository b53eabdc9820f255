//! Which of a folder's sessions have changed, for a process that keeps running. Linux queues each change
//! as it is made, so none is ever late. Elsewhere, and on a network's file system, nothing is known.

use crate::store::records::{Changes, MOST_CHANGES};
use parking_lot::Mutex;
use session_core::SessionId;
use std::{
    collections::HashMap,
    path::Path,
    time::{Duration, Instant},
};
use system::Events;

/// Nobody is told of a change to a file that is only linked into the folder.
const TRUSTED_FOR: Duration = Duration::from_secs(600);

#[derive(Default)]
pub(super) struct Watch(Mutex<State>);

#[derive(Default)]
struct State {
    /// Ending a watch takes longer than a turn, so a process that asks only once starts none.
    was_asked: bool,
    log: Option<Log>,
}

struct Log {
    events: Events,
    /// Tells its marks from those of any other.
    name: SessionId,
    began_at: Instant,
    has_labels: bool,
    round: u64,
    /// The round in which each last changed.
    changed: HashMap<SessionId, u64>,
}

impl Watch {
    pub fn changes(&self, transcripts: &Path, labels: &Path, since: Option<&str>) -> Changes {
        let mut state = self.0.lock();
        if !std::mem::replace(&mut state.was_asked, true) {
            return Changes::default();
        }

        if !state.log.as_mut().is_some_and(|log| log.catch_up(labels)) {
            state.log = Log::begin(transcripts, labels);
        }
        state.log.as_ref().map(|log| log.changes(since)).unwrap_or_default()
    }
}

impl Log {
    fn begin(transcripts: &Path, labels: &Path) -> Option<Self> {
        let has_labels = labels.exists();

        Some(Self {
            events: Events::of(&[transcripts, labels][..1 + usize::from(has_labels)])?,
            name: SessionId::random(),
            began_at: Instant::now(),
            has_labels,
            round: 0,
            changed: HashMap::new(),
        })
    }

    /// Says whether it still knows all that has happened.
    fn catch_up(&mut self, labels: &Path) -> bool {
        let Some(names) = self.events.take() else { return false };

        self.round += 1;
        let ids = names.iter().filter_map(|name| name.split('.').next()?.parse().ok());
        self.changed.extend(ids.map(|id: SessionId| (id, self.round)));
        self.changed.len() <= MOST_CHANGES
            && self.has_labels == labels.exists()
            && self.began_at.elapsed() < TRUSTED_FOR
    }

    fn changes(&self, since: Option<&str>) -> Changes {
        let start = format!("{} ", self.name);
        let since = since.and_then(|mark| mark.strip_prefix(&start)?.parse::<u64>().ok());
        let after = |since| {
            self.changed.iter().filter(|(_, round)| **round > since).map(|(id, _)| *id).collect()
        };
        let last_change = self.changed.values().max().unwrap_or(&0);

        Changes { mark: Some(format!("{start}{last_change}")), sessions: since.map(after) }
    }
}

#[cfg(target_os = "linux")]
mod system {
    use rustix::{
        fd::OwnedFd,
        fs::inotify::{self, CreateFlags, ReadFlags, Reader, WatchFlags},
        io::Errno,
    };
    use std::{mem::MaybeUninit, path::Path};

    /// Those of ext4, XFS, Btrfs, ZFS, F2FS, tmpfs and overlayfs, which no other machine writes to.
    const LOCAL_FILE_SYSTEMS: [u32; 7] =
        [0xef53, 0x5846_5342, 0x9123_683e, 0x2fc1_2fc1, 0xf2f5_2010, 0x0102_1994, 0x794c_7630];

    pub struct Events(OwnedFd);

    impl Events {
        pub fn of(folders: &[&Path]) -> Option<Self> {
            if !LOCAL_FILE_SYSTEMS.contains(&(rustix::fs::statfs(folders[0]).ok()?.f_type as u32)) {
                return None;
            }
            let events = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
            let of_files = WatchFlags::MODIFY
                | WatchFlags::ATTRIB
                | WatchFlags::CREATE
                | WatchFlags::DELETE
                | WatchFlags::MOVE;

            for folder in folders {
                inotify::add_watch(&events, *folder, of_files | WatchFlags::MOVE_SELF).ok()?;
            }
            Some(Self(events))
        }

        /// The names of the files that have changed. `None` if events were lost, or a folder has gone.
        pub fn take(&self) -> Option<Vec<String>> {
            let mut buffer = [MaybeUninit::uninit(); 4_096];
            let mut reader = Reader::new(&self.0, &mut buffer);
            let mut names = Vec::new();

            loop {
                let event = match reader.next() {
                    Err(Errno::AGAIN) => return Some(names),
                    event => event.ok()?,
                };
                if event.events().intersects(
                    ReadFlags::QUEUE_OVERFLOW | ReadFlags::IGNORED | ReadFlags::MOVE_SELF,
                ) {
                    return None;
                }
                names.extend(event.file_name().map(|name| name.to_string_lossy().into_owned()));
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::path::Path;

    pub enum Events {}

    impl Events {
        pub fn of(_folders: &[&Path]) -> Option<Self> {
            None
        }

        pub fn take(&self) -> Option<Vec<String>> {
            match *self {}
        }
    }
}
