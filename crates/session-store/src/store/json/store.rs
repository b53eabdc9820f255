//! Each call on a store, as work on files.

use super::{
    bulk,
    catalog::{self, FileRecord},
    check::check,
    file,
    folder::{Folder, HIDDEN, USERS, entries, session_in, sessions_in},
    labels::Labels,
    leftovers, placements,
    synced::SyncedFolder,
    tokens,
    transcript::Transcript,
};
use crate::{
    db::per_user::{self, PerUser},
    error::{At, Error, Result, unless_gone},
    store::{
        interface::Store,
        placement::{Among, PlacedSession, Placement},
        records::{
            Book, Changes, Finding, Head, Label, ListedSession, NewSession, Stray, WholeSession,
        },
        span::Span,
        stored_message::StoredMessage,
    },
    token::Token,
};
use chatbot_env::files;
use jiff::Timestamp;
use session_core::{
    Entry, Message, SessionId, UserId,
    wire::{AppendReceipt, Page, SessionInfo},
};
use std::{
    fs::Metadata,
    path::{Path, PathBuf},
    sync::Arc,
};

const FORMAT: i64 = 1;
const FORMAT_MARK_BYTES: usize = 64;
const SETTING_BYTES: usize = 4_096;
const RECORD_BYTES: usize = 1 << 30;

pub(crate) struct JsonStore {
    root: PathBuf,
    folders: PerUser<Folder>,
}

impl JsonStore {
    pub fn synced_folder(&self, user: &UserId) -> SyncedFolder {
        let records = self.hidden(&Book::tombstones_of(user).name());
        SyncedFolder { folder: self.folder(user), records }
    }

    pub fn open(root: &Path) -> Result<Self> {
        if root.is_file() {
            let root = root.display();
            return Err(Error::Invalid(format!(
                "{root} is a file; give --store a folder, or sqlite:{root} for a database"
            )));
        }

        let store = Self { root: root.to_owned(), folders: PerUser::default() };
        store.check_format()?;
        Ok(store)
    }

    fn check_format(&self) -> Result<()> {
        let path = self.hidden("format");
        // The first format needs no mark, so that a folder of old transcripts is a store as it is.
        let Some(mark) = files::read_text(&path, FORMAT_MARK_BYTES).at(&path)? else {
            return Ok(());
        };
        let Ok(found) = mark.trim().parse() else {
            return Err(Error::Damaged { path, cause: "it should hold a number".into() });
        };

        if found > FORMAT {
            return Err(Error::NewerFormat { found, known: FORMAT });
        }
        Ok(())
    }

    fn hidden(&self, name: &str) -> PathBuf {
        self.root.join(HIDDEN).join(name)
    }

    fn folder(&self, user: &UserId) -> Arc<Folder> {
        self.folders.get(user, || Folder::new(&self.root, user))
    }
}

impl Store for JsonStore {
    fn create(&self, user: &UserId, session: &NewSession) -> Result<bool> {
        let folder = self.folder(user);
        if session.id.is_draft() {
            folder.create_if_missing()?;
            file::create_draft(&folder.transcript_path(session.id))?;
            return Ok(true);
        }
        if !prepare_for(&folder, session)? {
            return Ok(false);
        }
        file::create_empty(&folder.transcript_path(session.id), session.last_use())
    }

    fn publish(&self, user: &UserId, draft: SessionId, session: &NewSession) -> Result<bool> {
        let folder = self.folder(user);
        let transcript = Transcript::open(&folder, draft)?;
        Ok(prepare_for(&folder, session)? && transcript.publish(session.id, session.last_use())?)
    }

    fn create_all(&self, user: &UserId, sessions: &[WholeSession]) -> Result<Vec<bool>> {
        bulk::create_all(&self.folder(user), sessions)
    }

    fn list(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        self.folder(user).list()
    }

    fn drafts(&self, user: &UserId) -> Result<Vec<ListedSession>> {
        sessions_in(&self.folder(user).drafts())
    }

    fn changes(&self, user: &UserId, since: Option<&str>) -> Result<Changes> {
        let folder = self.folder(user);

        Ok(folder.watch.changes(&folder.path, &folder.all_labels(), since))
    }

    fn labels_version(&self, user: &UserId) -> Option<i64> {
        Some(file::version_at(&self.folder(user).all_labels()))
    }

    fn placed(
        &self,
        user: &UserId,
        among: Among,
        is_wanted: fn(SessionId) -> bool,
    ) -> Result<Vec<PlacedSession>> {
        placements::list(&self.folder(user), among, is_wanted)
    }

    fn placements(&self, user: &UserId, ids: &[SessionId]) -> Result<Vec<(SessionId, Placement)>> {
        let folder = self.folder(user);
        Ok(ids
            .iter()
            .filter_map(|id| Some((*id, placements::placement_of(&folder, *id)?)))
            .collect())
    }

    fn size(&self, user: &UserId, id: SessionId) -> Result<u64> {
        Ok(self.folder(user).lock(id)?.stat.len())
    }

    fn total_size(&self, user: &UserId) -> Result<u64> {
        let folder = self.folder(user);
        let mut total = 0;
        for entry in entries(&folder.path)?.into_iter().chain(entries(&folder.drafts())?) {
            if session_in(&entry).is_some() {
                total += entry.path().metadata().map_or(0, |stat| stat.len());
            }
        }
        Ok(total)
    }

    fn head(&self, user: &UserId, id: SessionId) -> Result<Head> {
        let folder = self.folder(user);
        let (stat, record) = Transcript::glance(&folder, id)?;
        head_of(&folder, id, &stat, record)
    }

    /// They share one look at the catalog.
    fn heads(&self, user: &UserId, ids: &[SessionId]) -> Vec<Result<Head>> {
        let folder = self.folder(user);
        let mut records =
            folder.catalog.with(|db| FileRecord::find_all(db, ids)).unwrap_or_default();

        let mut heads = Vec::new();
        for &id in ids {
            if let Some(record) = records.remove(&id)
                && let Ok(stat) = folder.transcript_path(id).metadata()
                && record.version == file::version(&stat)
            {
                heads.push(head_of(&folder, id, &stat, record));
            } else {
                heads.push(self.head(user, id));
            }
        }
        heads
    }

    fn append(
        &self,
        user: &UserId,
        id: SessionId,
        messages: &[Message],
        at: Timestamp,
    ) -> Result<AppendReceipt> {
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
        Transcript::open(&self.folder(user), id)?.position(message_id)
    }

    fn label(&self, user: &UserId, id: SessionId, label: Label) -> Result<()> {
        self.folder(user).change_labels(id, |labels| match label {
            Label::Title(title) => labels.title = title,
            Label::Agent(agent) => labels.agent = agent,
            Label::Filing(filing) => labels.filing = filing,
        })
    }

    fn overwrite(&self, user: &UserId, id: SessionId, entries: &[Entry]) -> Result<()> {
        let folder = self.folder(user);

        // The new file will not have the old one's birth time.
        let created_at = self.head(user, id)?.info.created_at;
        folder.change_labels(id, |labels| labels.created_at = Some(created_at))?;

        Transcript::open(&folder, id)?.overwrite(entries)
    }

    fn children(&self, user: &UserId, id: SessionId) -> Result<Vec<SessionId>> {
        Ok(self.folder(user).labels(id)?.children)
    }

    fn delete(&self, user: &UserId, id: SessionId, at_most: u64) -> Result<bool> {
        let folder = self.folder(user);
        let was_deleted = Transcript::open(&folder, id)?.delete_unless_longer(at_most)?;
        if was_deleted {
            folder.catalog.with(|db| catalog::remove(db, &[id]))?;
            files::sync_parent(&folder.transcript_path(id)).at(&folder.path)?;
        }
        Ok(was_deleted)
    }

    fn delete_all(&self, user: &UserId, sessions: &[(SessionId, u64)]) -> Result<Vec<SessionId>> {
        let folder = self.folder(user);
        let mut kept = Vec::new();
        for &(id, at_most) in sessions {
            if let Some(transcript) = unless_gone(Transcript::open(&folder, id))?
                && !transcript.delete_unless_longer(at_most)?
            {
                kept.push(id);
            }
        }
        if let Some((id, _)) = sessions.first() {
            files::sync_parent(&folder.transcript_path(*id)).at(&folder.path)?;
        }
        Ok(kept)
    }

    fn skim(&self, user: &UserId, id: SessionId, bytes: usize) -> Result<Vec<u8>> {
        let folder = self.folder(user);
        if let Ok(end) = file::read_end(&folder.transcript_path(id), bytes as u64) {
            return Ok(end);
        }
        // Its name may be in upper case.
        let path = folder.lock(id)?.path;
        file::read_end(&path, bytes as u64).at(&path)
    }

    fn scrub(&self, user: &UserId) -> Result<Option<String>> {
        leftovers::scrub(&self.folder(user))
    }

    fn strays(&self, user: &UserId) -> Result<Vec<Stray>> {
        leftovers::strays(&self.folder(user))
    }

    fn check(&self, user: &UserId) -> Result<Vec<Finding>> {
        check(&self.folder(user))
    }

    fn warm_up(&self, user: &UserId) {
        let catalog = &self.folder(user).catalog;
        if catalog.exists() {
            let _ = catalog.with(|db| FileRecord::find(db, SessionId::random()));
        }
    }

    fn users(&self) -> Result<Vec<UserId>> {
        let mut users = Vec::new();
        for entry in entries(&self.root.join(USERS))? {
            if entry.path().is_dir()
                && let Some(name) = entry.file_name().to_str()
                && let Some(user) = per_user::user_named(name)
            {
                users.push(user);
            }
        }
        users.push(UserId::default());
        Ok(users)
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
        let value = files::read_text(&path, SETTING_BYTES).at(&path)?;
        Ok(value.map(|value| value.trim().to_owned()))
    }

    fn set_setting(&self, name: &'static str, value: &str) -> Result<()> {
        let path = self.hidden(name);
        files::replace(&path, value.as_bytes()).at(&path)
    }

    fn records(&self, book: Book) -> Result<Vec<(String, String)>> {
        let mut names = self.record_names(book)?;
        names.retain(|name| !name.starts_with('.'));
        self.records_named(book, &names)
    }

    fn records_named(&self, book: Book, names: &[String]) -> Result<Vec<(String, String)>> {
        let mut records = Vec::new();
        for name in names {
            let path = self.hidden(&book.name()).join(name);
            let value = files::read_text(&path, RECORD_BYTES).at(&path)?;
            records.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(records)
    }

    fn record_names(&self, book: Book) -> Result<Vec<String>> {
        let files = entries(&self.hidden(&book.name()))?;
        Ok(files.iter().map(|file| file.file_name().to_string_lossy().into_owned()).collect())
    }

    fn put_record(&self, book: Book, name: &str, value: &str) -> Result<()> {
        let path = self.hidden(&book.name()).join(name);
        files::replace(&path, value.as_bytes()).at(&path)
    }

    fn swap_record(&self, book: Book, name: &str, old: Option<&str>, new: &str) -> Result<bool> {
        let folder = self.hidden(&book.name());
        let path = folder.join(".lock");
        files::create_dir(&folder).at(&folder)?;
        let lock = files::options().create(true).open(&path).at(&path)?;
        lock.lock().at(&path)?;

        let is_unchanged = self.record(book, name)?.as_deref() == old;
        if is_unchanged {
            self.put_record(book, name, new)?;
        }
        Ok(is_unchanged)
    }

    fn remove_record(&self, book: Book, name: &str) -> Result<()> {
        let path = self.hidden(&book.name()).join(name);
        if files::if_found(std::fs::remove_file(&path)).at(&path)?.is_some() {
            files::sync_parent(&path).at(&path)?;
        }
        Ok(())
    }
}

/// Writes the labels of a session that is about to be made, unless it is there. Says whether it did.
/// They come first because, without its transcript, a label file is never looked at.
fn prepare_for(folder: &Folder, session: &NewSession) -> Result<bool> {
    let NewSession { id, parent, .. } = *session;
    if unless_gone(folder.lock(id))?.is_some() {
        return Ok(false);
    }
    folder.create_if_missing()?;

    if let Some(parent) = parent {
        unless_gone(folder.change_labels(parent, |labels| labels.children.push(id)))?;
    }
    let labels = Labels::of(session);
    if labels != Labels::default() {
        folder.save_labels(id, &labels)?;
    }
    Ok(true)
}

fn head_of(folder: &Folder, id: SessionId, stat: &Metadata, record: FileRecord) -> Result<Head> {
    let labels = folder.labels(id)?;

    let is_titled = labels.title.is_some();
    let info = SessionInfo {
        session_id: id,
        created_at: labels.created_at.unwrap_or_else(|| earliest_time(stat, &record)),
        updated_at: file::modified(stat),
        title: labels.title.or(record.title).unwrap_or_default(),
        count: record.count,
        agent: labels.agent,
        parent: labels.parent,
        damage: None,
    };
    Ok(Head {
        info,
        filing: labels.filing,
        is_titled,
        version: record.version,
        revision: record.revision,
    })
}

/// The best guess at when a session began, where its labels do not say.
fn earliest_time(stat: &Metadata, record: &FileRecord) -> Timestamp {
    let mut earliest = file::modified(stat);
    if let Some(born) = file::born(stat) {
        earliest = earliest.min(born);
    }
    if let Some(first_said) = record.first_at {
        earliest = earliest.min(first_said);
    }
    earliest
}
