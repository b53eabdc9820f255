//! When each label was last changed, so that a repeated `copy` keeps the later of two changes.

use super::handle::Sessions;
use crate::{
    error::Result,
    store::{Book, Label},
};
use jiff::Timestamp;
use session_core::SessionId;
use std::collections::HashMap;

pub(crate) struct Relabellings(HashMap<String, Timestamp>);

impl Relabellings {
    /// `None` if the label is as the session began with it.
    pub fn time_of(&self, id: SessionId, label: &Label) -> Option<Timestamp> {
        self.0.get(&record_name(id, label)).copied()
    }
}

fn record_name(id: SessionId, label: &Label) -> String {
    let kind = match label {
        Label::Title(_) => "title",
        Label::Agent(_) => "agent",
        Label::Filing(_) => "filing",
    };
    format!("{id}-{kind}")
}

impl Sessions {
    pub(crate) fn relabel(&self, id: SessionId, label: Label) -> Result<()> {
        self.relabel_as_of(id, label, Timestamp::now())
    }

    pub(crate) fn relabel_as_of(&self, id: SessionId, label: Label, time: Timestamp) -> Result<()> {
        let name = record_name(id, &label);
        self.store().label(&self.user, id, label)?;
        self.store().put_record(Book::relabelled_of(&self.user), &name, &time.to_string())
    }

    pub(crate) fn relabellings(&self) -> Result<Relabellings> {
        let records = self.store().records(Book::relabelled_of(&self.user))?.into_iter();
        Ok(Relabellings(
            records.filter_map(|(name, time)| Some((name, time.parse().ok()?))).collect(),
        ))
    }
}
