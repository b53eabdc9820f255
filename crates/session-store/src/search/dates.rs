//! The period that a question names, such as "on 8 May 2023", "in May" or "2023-05-08".

use jiff::{Timestamp, civil::Date, tz::TimeZone};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];

/// After one of these, a month or a year is a time, and not some other word or number.
const INTRODUCTIONS: [&str; 6] = ["in", "during", "last", "early", "late", "since"];
const ISO_DATE_BYTES: usize = "2023-05-08".len();

/// How many days after a period, and how many before it, a message is half as close to it. People
/// tell of things after they happen, so the following days count more than the preceding ones.
const HALF_AS_CLOSE_AFTER: f64 = 5.0;
const HALF_AS_CLOSE_BEFORE: f64 = 2.0;

/// A day, a month or a year. One without a year is in every year.
#[derive(Debug, Default, PartialEq)]
pub(super) struct Period {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
}

impl Period {
    pub fn named_in(query: &str) -> Option<Self> {
        let query = query.to_lowercase();
        let words = Words::of(&query);
        words.find(iso_date_at).or_else(|| words.find(month_at)).or_else(|| words.find(year_at))
    }

    /// From 1 for a message within the period to 0 for one far from it.
    pub fn closeness(&self, time: Timestamp) -> f64 {
        let said = TimeZone::UTC.to_datetime(time).date();
        let year = self.year.unwrap_or(said.year());
        let Ok(first) = Date::new(year, self.month.unwrap_or(1), self.day.unwrap_or(1)) else {
            return 0.0;
        };
        let last = match (self.month, self.day) {
            (_, Some(_)) => first,
            (Some(_), None) => first.last_of_month(),
            (None, None) => first.last_of_year(),
        };

        let halvings = days_between(last, said) / HALF_AS_CLOSE_AFTER
            + days_between(said, first) / HALF_AS_CLOSE_BEFORE;
        0.5_f64.powf(halvings)
    }
}

/// 0 if `to` is the earlier.
fn days_between(from: Date, to: Date) -> f64 {
    match from.until(to) {
        Ok(span) => f64::from(span.get_days().max(0)),
        Err(_) => 0.0,
    }
}

/// A query's words, in lower case. Beyond either end there are empty ones.
struct Words<'a>(Vec<&'a str>);

impl<'a> Words<'a> {
    fn of(query: &'a str) -> Self {
        let words = query.split(|c: char| !c.is_alphanumeric() && c != '-');
        Self(words.filter(|word| !matches!(*word, "" | "of")).collect())
    }

    /// The first period that `read` finds at any word.
    fn find(&self, read: fn(&Self, usize) -> Option<Period>) -> Option<Period> {
        (0..self.0.len()).find_map(|place| read(self, place))
    }

    fn at(&self, place: usize) -> &str {
        self.0.get(place).copied().unwrap_or_default()
    }

    fn before(&self, place: usize) -> &str {
        place.checked_sub(1).map_or("", |before| self.at(before))
    }

    fn is_introduced(&self, place: usize) -> bool {
        INTRODUCTIONS.contains(&self.before(place))
    }
}

fn iso_date_at(words: &Words, place: usize) -> Option<Period> {
    let word = words.at(place);
    if word.len() != ISO_DATE_BYTES {
        return None;
    }
    let date: Date = word.parse().ok()?;
    Some(Period { year: Some(date.year()), month: Some(date.month()), day: Some(date.day()) })
}

/// A month, with the day and the year that stand beside it.
fn month_at(words: &Words, place: usize) -> Option<Period> {
    let month = as_month(words.at(place))?;
    let year = as_year(words.at(place + 1)).or(as_year(words.at(place + 2)));
    let day = as_day(words.before(place)).or(as_day(words.at(place + 1)));

    // "May" and "march" are other words too.
    if year.is_none() && day.is_none() && !words.is_introduced(place) {
        return None;
    }
    Some(Period { year, month: Some(month), day })
}

fn year_at(words: &Words, place: usize) -> Option<Period> {
    if !words.is_introduced(place) {
        return None;
    }
    let year = as_year(words.at(place))?;
    Some(Period { year: Some(year), ..Period::default() })
}

fn as_year(word: &str) -> Option<i16> {
    let year = word.parse().ok()?;
    (1990..2200).contains(&year).then_some(year)
}

/// Its whole name, or the first three or four letters.
fn as_month(word: &str) -> Option<i8> {
    let may_be_short = (3..=4).contains(&word.len());
    let place =
        MONTHS.iter().position(|name| *name == word || (may_be_short && name.starts_with(word)))?;
    Some(place as i8 + 1)
}

/// "8" or "8th".
fn as_day(word: &str) -> Option<i8> {
    let day = word.trim_end_matches(char::is_alphabetic).parse().ok()?;
    (1..=31).contains(&day).then_some(day)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_are_read_as_people_write_them() {
        let day = Some(Period { year: Some(2023), month: Some(5), day: Some(8) });
        for query in ["on 8 May, 2023?", "May 8th 2023", "the 8th of may 2023", "see 2023-05-08"] {
            assert_eq!(Period::named_in(query), day, "{query}");
        }
    }

    #[test]
    fn a_month_or_a_year_alone_must_be_introduced() {
        let march = Period { month: Some(3), ..Period::default() };
        assert_eq!(Period::named_in("what happened in March"), Some(march));

        let year = Period { year: Some(2023), ..Period::default() };
        assert_eq!(Period::named_in("orders during 2023"), Some(year));

        assert_eq!(Period::named_in("may I see order 2023"), None);
    }

    #[test]
    fn the_days_after_a_period_are_closer_than_those_before() {
        let may = Period::named_in("in May 2023").unwrap();
        assert_eq!(may.closeness("2023-05-20T00:00:00Z".parse().unwrap()), 1.0);
        assert_eq!(may.closeness("2023-06-05T00:00:00Z".parse().unwrap()), 0.5);
        assert_eq!(may.closeness("2023-04-29T00:00:00Z".parse().unwrap()), 0.5);
    }
}
