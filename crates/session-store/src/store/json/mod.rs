//! A folder of `<id>.json` files, each one JSON array. `docs/formats.md` describes the layout.

mod catalog;
mod file;
mod labels;
mod scan;
mod tokens;
mod transcript;

use super::{Finding, Head, Label, ListedSession, NewSession, Span, Store, StoredMessage};
use crate::{
    db::{
        derived::DerivedDatabase,
        per_user::{self, PerUser},
    },
    error::{At, Error, Result, unless_gone},
    token::Token,
};
use chatbot_env::files;
use file::LockedFile;
use jiff::Timestamp;
use labels::Labels;
use session_core::{
    Entry, Message, SessionId, UserId,
    wire::{Page, SessionInfo},
};
use std::{
    fs::{self, DirEntry},
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
    sync::Arc,
};
use transcript::Transcript;

const FORMAT: i64 = 1;
const HIDDEN: &str = ".chatbot";

pub(crate) struct JsonStore {
    root: PathBuf,
    folders: PerUser<Folder>,
}

/// One user's sessions.
struct Folder {
    path: PathBuf,
    catalog: DerivedDatabase,
}

impl Folder {
    fn new(root: &Path, user: &UserId) -> Self {
        let cache = cache_folder(root, user);
        // Small pages keep what each append adds to the log small.
        let catalog = DerivedDatabase::new(cache.join("catalog.db"), 1024, catalog::SCHEMA);
        Self { path: user_folder(root, user), catalog }
    }

    fn labels_path(&self, id: SessionId) -> PathBuf {
        self.path.join(HIDDEN).join("labels").join(id.to_string())
    }

    fn torn_folder(&self, id: SessionId) -> PathBuf {
        self.path.join(HIDDEN).join("torn").join(id.to_string())
    }

    fn change_labels(&self, id: SessionId, change: impl FnOnce(&mut Labels)) -> Result<()> {
        let _lock = LockedFile::open(&self.path, id)?;
        let path = self.labels_path(id);
        let mut labels = Labels::load(&path)?;
        change(&mut labels);
        labels.save(&path)
    }
}

impl JsonStore {
    pub fn open(root: &Path) -> Result<Self> {
        if root.is_file() {
            let root = root.display();
            return Err(Error::Invalid(format!(
                "{root} is a file; give --store a folder, or sqlite:{root} for a database"
            )));
        }
        // The first format needs no mark, so that a folder of old transcripts is a store as it is.
        let path = root.join(HIDDEN).join("format");
        if let Some(mark) = files::read_text(&path, 64).at(&path)? {
            match mark.trim().parse() {
                Ok(found) if found > FORMAT => {
                    return Err(Error::NewerFormat { found, known: FORMAT });
                }
                Ok(_) => {}
                Err(_) => {
                    return Err(Error::Damaged { path, cause: "it should hold a number".into() });
                }
            }
        }
        Ok(Self { root: root.to_owned(), folders: PerUser::default() })
    }

    fn hidden(&self, name: &str) -> PathBuf {
        self.root.join(HIDDEN).join(name)
    }

    fn folder(&self, user: &UserId) -> Arc<Folder> {
        self.folders.get(user, || Folder::new(&self.root, user))
    }
}

fn user_folder(root: &Path, user: &UserId) -> PathBuf {
    if *user == UserId::default() {
        return root.to_owned();
    }
    root.join("users").join(per_user::file_name(user))
}

/// Where a user's files lie that can be rebuilt, and so may be deleted.
pub(crate) fn cache_folder(root: &Path, user: &UserId) -> PathBuf {
    user_folder(root, user).join(HIDDEN).join("cache")
}

fn entries(folder: &Path) -> Result<Vec<DirEntry>> {
    let Some(entries) = files::if_found(fs::read_dir(folder)).at(folder)? else {
        return Ok(Vec::new());
    };
    entries.collect::<std::io::Result<_>>().at(folder)
}

fn listed(entry: &DirEntry) -> Option<ListedSession> {
    let name = entry.file_name();
    let (stem, extension) = name.to_str()?.split_once('.')?;
    let one_case = !stem.contains(char::is_uppercase) || !stem.contains(char::is_lowercase);
    let id = stem.parse().ok().filter(|_| one_case && matches!(extension, "json" | "JSON"))?;
    let stat = if entry.file_type().ok()?.is_symlink() {
        entry.path().metadata()
    } else {
        entry.metadata()
    };
    let stat = stat.ok().filter(fs::Metadata::is_file)?;
    Some(ListedSession { id, updated_at: file::modified(&stat), version: file::version(&stat) })
}

impl Store for JsonStore {
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool> {
        let folder = self.folder(user);
        let NewSession { id, title, agent, parent, created_at, updated_at } = session.clone();
        if unless_gone(LockedFile::open(&folder.path, id))?.is_some() {
            return Ok(false);
        }
        if !folder.path.exists() {
            files::create_dir(&folder.path)
                .and_then(|()| files::sync_parent(&folder.path))
                .at(&folder.path)?;
        }
        // Labels come first: without its transcript, a label file is never looked at.
        if let Some(parent) = parent {
            unless_gone(folder.change_labels(parent, |labels| labels.children.push(id)))?;
        }
        let labels = Labels { title, agent, parent, created_at, children: Vec::new() };
        if labels != Labels::default() {
            labels.save(&folder.labels_path(id))?;
        }
        let path = folder.path.join(format!("{id}.json"));
        let mut file = match files::options().create_new(true).open(&path) {
            Err(error) if error.kind() == ErrorKind::AlreadyExists => return Ok(false),
            opened => opened.at(&path)?,
        };
        let mut fill = || {
            file.lock()?;
            // Another process may have found the empty file first, and closed it for us.
            if file.metadata()?.len() == 0 {
                file.write_all(b"[]")?;
                file::set_modified(
                    &file,
                    updated_at.or(created_at).unwrap_or_else(Timestamp::now),
                )?;
            }
            // An empty file is an empty session too, so only the name needs to be durable.
            files::sync_parent(&path)
        };
        fill().inspect_err(|_| drop(fs::remove_file(&path))).at(&path)?;
        Ok(true)
    }

    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        Ok(entries(&self.folder(user).path)?.iter().filter_map(listed).collect())
    }

    fn head(&self, user: &UserId, id: SessionId) -> Result<Head> {
        let folder = self.folder(user);
        let (stat, row) = Transcript::glance(&folder, id)?;
        let labels = Labels::load(&folder.labels_path(id))?;
        let updated_at = file::modified(&stat);
        let born = stat.created().ok().and_then(|time| time.try_into().ok());
        let earliest = [born, row.first_at].into_iter().flatten().fold(updated_at, Timestamp::min);
        let titled = labels.title.is_some();
        let info = SessionInfo {
            session_id: id,
            title: labels.title.or(row.title).unwrap_or_default(),
            created_at: labels.created_at.unwrap_or(earliest),
            updated_at,
            count: row.count,
            agent: labels.agent,
            parent: labels.parent,
            damage: None,
        };
        Ok(Head { info, titled, version: row.version, revision: row.revision })
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<u64> {
        Transcript::open(&self.folder(user), id)?.append(messages, at)
    }

    fn read_stored(
        &self,
        user: &UserId,
        id: SessionId,
        span: &Span,
    ) -> Result<Page<StoredMessage>> {
        Transcript::open(&self.folder(user), id)?.read(span)
    }

    fn position(&self, user: &UserId, id: SessionId, message_id: &str) -> Result<Option<u64>> {
        Ok(Transcript::open(&self.folder(user), id)?
            .query(|db, row| row.position(db, message_id))?
            .1)
    }

    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()> {
        self.folder(user).change_labels(id, |labels| match label {
            Label::Title(title) => labels.title = title,
            Label::Agent(agent) => labels.agent = agent,
        })
    }

    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()> {
        // The new file will not have the old one's birth time.
        let created_at = self.head(user, id)?.info.created_at;
        self.folder(user).change_labels(id, |labels| labels.created_at = Some(created_at))?;
        Transcript::open(&self.folder(user), id)?.overwrite(entries)
    }

    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>> {
        Ok(Labels::load(&self.folder(user).labels_path(id))?.children)
    }

    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool> {
        let folder = self.folder(user);
        let mut transcript = Transcript::open(&folder, id)?;
        // Without a bound there is no need to read it, so a damaged session can be deleted.
        if at_most < u64::MAX && transcript.query(|_, _| Ok(()))?.0.count > at_most {
            return Ok(false);
        }
        let path = &transcript.file.path;
        fs::remove_file(path).and_then(|()| files::sync_parent(path)).at(path)?;
        let labels = folder.labels_path(id);
        files::if_found(fs::remove_file(&labels)).at(&labels)?;
        transcript.drop_traces()?;
        Ok(true)
    }

    fn warm_up(&self, user: &UserId) {
        let catalog = &self.folder(user).catalog;
        if catalog.exists() {
            let _ = catalog.with(|db| catalog::Row::find(db, SessionId::random()));
        }
    }

    fn check(&self, user: &UserId) -> Result<Vec<Finding>> {
        let folder = self.folder(user);
        let examine = |id| {
            let file = LockedFile::open(&folder.path, id)?;
            Labels::load(&folder.labels_path(id))?;
            Ok(file.scan(|_, _| {})?.torn)
        };
        let mut findings = Vec::new();
        for entry in entries(&folder.path)? {
            let path = entry.path();
            let name = path.display();
            let (is_damage, text) = match listed(&entry)
                .map(|listed| unless_gone(examine(listed.id)))
            {
                Some(Err(error)) => (true, error.to_string()),
                Some(Ok(Some(true))) => (
                    true,
                    format!(
                        "{name} ends in a torn write. Open the session: every whole message is kept, and the rest is moved aside."
                    ),
                ),
                None if path
                    .extension()
                    .is_some_and(|extension| extension.eq_ignore_ascii_case("json")) =>
                {
                    (
                        false,
                        format!(
                            "{name} is ignored, because it is not a file named <UUID>.json. If it is a chat, `import` it."
                        ),
                    )
                }
                _ => continue,
            };
            findings.push(Finding { is_damage, text });
        }
        for torn in entries(&folder.path.join(HIDDEN).join("torn"))? {
            let text = format!(
                "{} holds the unfinished part of a torn write. Delete it if you do not need it.",
                torn.path().display()
            );
            findings.push(Finding { is_damage: false, text });
        }
        Ok(findings)
    }

    fn users(&self) -> Result<Vec<UserId>> {
        let user = |entry: &DirEntry| {
            percent_encoding::percent_decode_str(entry.file_name().to_str()?)
                .decode_utf8()
                .ok()?
                .parse()
                .ok()
        };
        let folders = entries(&self.root.join("users"))?;
        Ok(folders
            .iter()
            .filter(|entry| entry.path().is_dir())
            .filter_map(user)
            .chain([UserId::default()])
            .collect())
    }

    fn tokens(&self) -> Result<Vec<Token>> {
        tokens::all(&self.hidden("tokens"))
    }

    fn add_token(&self, token: &Token) -> Result<bool> {
        tokens::add(&self.hidden("tokens"), token)
    }

    fn revoke_token(&self, name: &UserId) -> Result<bool> {
        tokens::revoke(&self.hidden("tokens"), name)
    }

    fn setting(&self, name: &'static str) -> Result<Option<String>> {
        let path = self.hidden(name);
        Ok(files::read_text(&path, 4_096).at(&path)?.map(|value| value.trim().to_owned()))
    }

    fn set_setting(&self, name: &'static str, value: &str) -> Result<()> {
        let path = self.hidden(name);
        files::replace(&path, value.as_bytes()).at(&path)
    }
}
