//! The tables of the SQL stores. Each step of a migration takes a schema to its next version, and
//! steps are only ever added.

use crate::error::{Error, Result};

/// The first schema. Each database fills in `SERIAL_KEY`. Times are Unix nanoseconds.
///
/// SQLite keeps this text as it is written, so its long lines are broken only with `\`.
const STORE_TABLES: &str = "
    CREATE TABLE chatbot_sessions (
        no SERIAL_KEY, owner TEXT NOT NULL, id TEXT NOT NULL, \
        title TEXT, first_line TEXT, agent TEXT, parent TEXT,
        created_at BIGINT NOT NULL, updated_at BIGINT NOT NULL, \
        count BIGINT NOT NULL, revision BIGINT NOT NULL,
        UNIQUE (owner, id));
    CREATE INDEX chatbot_children ON chatbot_sessions (owner, parent) WHERE parent IS NOT NULL;
    CREATE TABLE chatbot_messages (
        session BIGINT NOT NULL, idx BIGINT NOT NULL, id TEXT, \
        kind BIGINT NOT NULL, size BIGINT NOT NULL, body TEXT NOT NULL,
        PRIMARY KEY (session, idx));
    CREATE UNIQUE INDEX chatbot_message_ids ON chatbot_messages (session, id);
    CREATE INDEX chatbot_landmarks ON chatbot_messages (session, kind, idx) WHERE kind > 0;
    CREATE TABLE chatbot_tokens (name TEXT PRIMARY KEY, owner TEXT NOT NULL, \
        hash TEXT NOT NULL UNIQUE, created_at BIGINT NOT NULL);
    CREATE TABLE chatbot_settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);";

/// The second schema adds the store's own records: erasures under way, and the audit record. It
/// also adds each session's tags and origin, as JSON.
const SECOND_SCHEMA: &str = "
    ALTER TABLE chatbot_sessions ADD COLUMN filing TEXT;
    CREATE TABLE chatbot_ledger (
        book TEXT NOT NULL, name TEXT NOT NULL, value TEXT NOT NULL, PRIMARY KEY (book, name));";

/// The third copies each session's project out of its filing, so that one project is listed without a
/// look at the others. It is null for a log until that is traced to its repository.
const THIRD_SCHEMA: &str = "
    ALTER TABLE chatbot_sessions ADD COLUMN project TEXT DEFAULT 'none';
    UPDATE chatbot_sessions SET project = NULL WHERE filing LIKE '%\"project\":%';
    CREATE INDEX chatbot_members ON chatbot_sessions (owner, project);";

/// The fourth stamps each session at each change, so that recall need not list them all to find what is new.
const FOURTH_SCHEMA: &str = "
    ALTER TABLE chatbot_sessions ADD COLUMN changed BIGINT NOT NULL DEFAULT 0;
    CREATE INDEX chatbot_changes ON chatbot_sessions (owner, changed);";

/// The clock starts from the time, so a new database in an old one's place never repeats its stamps.
const SQLITE_STAMPS: &str = "
    CREATE TABLE chatbot_clock (now BIGINT NOT NULL);
    INSERT INTO chatbot_clock VALUES (unixepoch() * 1000000);
    CREATE TRIGGER chatbot_made AFTER INSERT ON chatbot_sessions BEGIN
        UPDATE chatbot_clock SET now = now + 1;
        UPDATE chatbot_sessions SET changed = (SELECT now FROM chatbot_clock) WHERE no = new.no;
    END;
    CREATE TRIGGER chatbot_changed AFTER UPDATE OF id, count, revision, filing ON chatbot_sessions BEGIN
        UPDATE chatbot_clock SET now = now + 1;
        UPDATE chatbot_sessions SET changed = (SELECT now FROM chatbot_clock) WHERE no = new.no;
    END;";

const POSTGRES_STAMPS: &str = "
    CREATE FUNCTION chatbot_stamp() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN NEW.changed = txid_current(); RETURN NEW; END';
    CREATE TRIGGER chatbot_changed BEFORE INSERT OR UPDATE ON chatbot_sessions
        FOR EACH ROW EXECUTE FUNCTION chatbot_stamp();
    CREATE TABLE chatbot_index_notes (owner TEXT, name TEXT, value TEXT NOT NULL, PRIMARY KEY (owner, name));
    CREATE INDEX chatbot_index_numbers ON chatbot_index_covered (owner, no);
    CREATE INDEX chatbot_index_families ON chatbot_index_covered (owner, family)";

const POSTGRES_INDEX_TABLES: &str = "
    CREATE TABLE chatbot_index_sessions (
        no BIGINT GENERATED ALWAYS AS IDENTITY, owner TEXT, id TEXT, \
        version BIGINT NOT NULL, revision TEXT NOT NULL, count BIGINT NOT NULL,
        PRIMARY KEY (owner, id));
    CREATE TABLE chatbot_index_words (
        owner TEXT, key BIGINT, terms TEXT[] COLLATE \"C\" NOT NULL, \
        speaker TEXT NOT NULL, time BIGINT NOT NULL, form BIGINT NOT NULL,
        PRIMARY KEY (owner, key));
    CREATE INDEX chatbot_index_terms ON chatbot_index_words USING gin (terms) \
        WITH (fastupdate = off)";

/// The index is of passages from here on. It is derived, so the next search builds it anew.
const POSTGRES_PASSAGE_TABLES: &str = "
    DROP TABLE IF EXISTS
        chatbot_index_vectors, chatbot_index_embedded, chatbot_index_words, chatbot_index_sessions;
    CREATE TABLE chatbot_index_covered (
        no BIGINT GENERATED ALWAYS AS IDENTITY, owner TEXT, id TEXT,
        version BIGINT NOT NULL, revision TEXT NOT NULL, count BIGINT NOT NULL,
        passages BIGINT NOT NULL, family BIGINT NOT NULL,
        PRIMARY KEY (owner, id));
    CREATE TABLE chatbot_index_passages (
        owner TEXT, key BIGINT, terms TEXT[] COLLATE \"C\" NOT NULL, speaker TEXT NOT NULL,
        time BIGINT NOT NULL, form BIGINT NOT NULL, voice BIGINT NOT NULL,
        start BIGINT NOT NULL, stop BIGINT NOT NULL, parts BIGINT NOT NULL,
        PRIMARY KEY (owner, key));
    CREATE INDEX chatbot_index_times ON chatbot_index_passages (owner, time) WHERE start = 0;
    CREATE INDEX chatbot_index_terms ON chatbot_index_passages USING gin (terms)
        WITH (fastupdate = off)";

pub(crate) fn sqlite_migrations() -> [String; 4] {
    // A number is never used twice, so a slow reader cannot come upon another user's session.
    [
        STORE_TABLES.replace("SERIAL_KEY", "INTEGER PRIMARY KEY AUTOINCREMENT"),
        SECOND_SCHEMA.to_owned(),
        THIRD_SCHEMA.to_owned(),
        FOURTH_SCHEMA.to_owned() + SQLITE_STAMPS,
    ]
}

pub(crate) fn postgres_migrations() -> [String; 4] {
    let serial_key = "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY";
    let first = STORE_TABLES.replace("SERIAL_KEY", serial_key) + POSTGRES_INDEX_TABLES;
    [
        first,
        SECOND_SCHEMA.to_owned() + POSTGRES_PASSAGE_TABLES,
        THIRD_SCHEMA.to_owned(),
        FOURTH_SCHEMA.to_owned() + POSTGRES_STAMPS,
    ]
}

/// The steps that a database at the version `found` has yet to take.
pub(crate) fn steps_after(found: i64, migrations: &[String]) -> Result<&[String]> {
    let known = migrations.len() as i64;
    migrations.get(found as usize..).ok_or(Error::NewerFormat { found, known })
}
