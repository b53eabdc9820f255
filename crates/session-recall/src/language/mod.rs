//! Reading text: its passages, its words, the time that it names and what it says of its writer.
//! Nothing here knows of stores or indexes.

pub(crate) mod disclosure;
pub(crate) mod english;
mod fold;
pub(crate) mod foreign;
pub(crate) mod passages;
pub(crate) mod period;
pub(crate) mod topics;
pub(crate) mod word_list;
pub(crate) mod words;
