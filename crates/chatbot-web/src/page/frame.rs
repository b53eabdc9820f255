//! What surrounds every screen: the document, and the list of chats beside it.

use super::assets;
use crate::{
    failure::{Failure, Result},
    visitor::Visitor,
};
use askama::Template;
use axum::response::Html;
use chatbot_engine::{SessionKinds, time};
use jiff::{Timestamp, civil::Date};
use session_core::{
    SessionId,
    filing::{FiledSession, SessionFilter},
    project::ListedProject,
};

const RECENT_SESSIONS: usize = 50;
const LATEST_PROJECTS: u64 = 8;

pub(super) type Page = Html<String>;

#[derive(Template)]
#[template(path = "frame.html")]
struct Frame<'a> {
    title: &'a str,
    account: &'a str,
    current: Option<SessionId>,
    projects: Vec<ListedProject>,
    periods: Vec<(String, Vec<FiledSession>)>,
    main: String,
}

#[derive(Template)]
#[template(path = "failure.html")]
struct FailurePage {
    message: String,
}

pub(super) fn render(template: &impl Template) -> Result<Page> {
    Ok(Html(template.render().map_err(Failure::internal)?))
}

/// `current` is marked in the list.
pub(super) async fn framed(
    visitor: &Visitor,
    title: &str,
    current: Option<SessionId>,
    main: Page,
) -> Result<Page> {
    let stored = &visitor.account.transcripts;
    let all = SessionFilter::default();
    let (sessions, projects) = tokio::try_join!(
        stored.filed(SessionKinds::Chats, &all, RECENT_SESSIONS),
        stored.latest_projects(LATEST_PROJECTS)
    )?;
    let today = time::local(Timestamp::now()).date();
    let mut periods: Vec<(String, Vec<FiledSession>)> = Vec::new();
    for session in sessions {
        let period = period_of(time::local(session.info.updated_at).date(), today);
        match periods.last_mut() {
            Some((name, members)) if *name == period => members.push(session),
            _ => periods.push((period, vec![session])),
        }
    }
    render(&Frame {
        title,
        account: &visitor.account.label,
        current,
        projects,
        periods,
        main: main.0,
    })
}

pub(super) fn failure_page(failure: &Failure) -> Result<Page> {
    render(&FailurePage { message: sentence(&failure.message) })
}

/// Our errors are clauses, as a terminal shows them.
pub(super) fn sentence(clause: &str) -> String {
    let mut sentence = clause.trim().to_owned();
    // A model's or a file's name keeps its spelling.
    let first_word = sentence.split([' ', ',']).next().unwrap_or_default();
    if !first_word.is_empty() && first_word.bytes().all(|byte| byte.is_ascii_lowercase()) {
        sentence[..1].make_ascii_uppercase();
    }
    if !sentence.ends_with(['.', '?', '!']) {
        sentence.push('.');
    }
    sentence
}

pub(super) fn title_or_default(title: &str) -> &str {
    if title.trim().is_empty() { "Untitled chat" } else { title }
}

pub(super) fn day(time: &Timestamp) -> String {
    time::local(*time).strftime("%-d %b %Y").to_string()
}

/// The same for a time as it is stored.
pub(super) fn day_of(text: &str) -> String {
    text.parse().map(|time| day(&time)).unwrap_or_default()
}

fn period_of(date: Date, today: Date) -> String {
    match today.duration_since(date).as_hours() / 24 {
        ..=0 => "Today".to_owned(),
        1 => "Yesterday".to_owned(),
        2..=7 => "Previous 7 days".to_owned(),
        _ => date.strftime("%B %Y").to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use jiff::civil::date;

    #[test]
    fn older_chats_are_listed_by_month() {
        let today = date(2026, 3, 1);
        for (day, period) in [(28, "Yesterday"), (22, "Previous 7 days"), (21, "February 2026")] {
            assert_eq!(period_of(date(2026, 2, day), today), period);
        }
        assert_eq!(period_of(date(2026, 3, 2), today), "Today");
    }
}
