//! Reading text: its passages, its words and the time that it names. Nothing here knows of stores or indexes.

pub(crate) mod english;
mod fold;
pub(crate) mod foreign;
pub(crate) mod passages;
pub(crate) mod period;
pub(crate) mod pleasantries;
pub(crate) mod word_list;
pub(crate) mod words;
