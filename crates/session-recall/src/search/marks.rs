//! Terms that are not words of a passage, but say something of it. No text gives one of these.

use crate::language::{
    disclosure::{Disclosure, Grade},
    topics::{TOPICS, Topics},
};

/// What every mark starts with.
pub(crate) const SIGN: char = '#';
const GRADES: [(Grade, &str); 3] =
    [(Grade::Hint, "#hint"), (Grade::Statement, "#statement"), (Grade::Fact, "#fact")];
const CHANGE: &str = "#change";
const TOPIC: &str = "#on";
const SPEAKER: &str = "#by";

/// What the marks of a passage say of its writer.
#[derive(Clone, Copy, Default)]
pub(crate) struct Marks {
    pub grade: Option<Grade>,
    pub topics: Topics,
    pub is_change: bool,
}

impl Marks {
    pub fn of(disclosure: &Disclosure) -> Self {
        let Disclosure { grade, topics, is_change, .. } = *disclosure;
        Self { grade: Some(grade), topics, is_change }
    }

    /// A document's marks come before its other terms.
    pub fn read(terms: &str) -> Self {
        let mut marks = Self::default();
        for term in terms.split(' ').take_while(|term| term.starts_with(SIGN)) {
            if let Some(name) = term.strip_prefix(TOPIC) {
                marks.topics |= Topics::named(name);
            } else if term == CHANGE {
                marks.is_change = true;
            } else if let Some((grade, _)) = GRADES.iter().find(|(_, mark)| *mark == term) {
                marks.grade = Some(*grade);
            }
        }
        marks
    }

    pub fn terms(self) -> Vec<String> {
        let mut terms: Vec<String> = self.topics.places().map(of_topic).collect();
        if let Some(grade) = self.grade {
            terms.push(of_grade(grade).to_owned());
        }
        if self.is_change {
            terms.push(CHANGE.to_owned());
        }
        terms
    }
}

pub(crate) fn of_grade(grade: Grade) -> &'static str {
    GRADES[grade as usize - Grade::Hint as usize].1
}

/// `place` is the topic's in [`TOPICS`].
pub(crate) fn of_topic(place: usize) -> String {
    format!("{TOPIC}{}", TOPICS[place].name)
}

/// `name` is one term of a speaker's name.
pub(crate) fn of_speaker(name: &str) -> String {
    format!("{SPEAKER}{name}")
}
