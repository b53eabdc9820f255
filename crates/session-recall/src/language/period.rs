//! The days that a question names, such as "yesterday", "last Tuesday", "in May" or "2023-05-08".

use jiff::{
    Span, Timestamp, ToSpan, ZonedDateTime,
    civil::{Date, Time, Weekday},
    tz::TimeZone,
};
use std::ops::{Range, RangeInclusive};

const MONTHS: &str =
    "january february march april may june july august september october november december";
/// The same in other languages, as they stand after a day's number.
const OTHER_MONTHS: [&str; 7] = [
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
];
const WEEKDAYS: &str = "monday tuesday wednesday thursday friday saturday sunday";
const COUNTS: &str = "one two three four five six seven eight nine ten";
const TODAY: [&str; 8] = ["today", "tonight", "hoy", "heute", "oggi", "hoje", "vandaag", "сегодня"];
const YESTERDAY: [&str; 8] =
    ["yesterday", "ayer", "gestern", "ieri", "ontem", "gisteren", "wczoraj", "вчера"];
/// These are sought anywhere in the text, each with how many days ago it is.
const UNSPACED_DAYS: [(&str, i64); 5] =
    [("今天", 0), ("今日", 0), ("昨天", 1), ("昨日", 1), ("前天", 2)];

/// After one of these, a month or a year is a time, and not some other word or number.
const INTRODUCTIONS: [&str; 6] = ["in", "during", "last", "early", "late", "since"];
const ISO_DATE_BYTES: usize = "2023-05-08".len();
/// How far back a date with no year is sought.
const YEARS_BACK: i16 = 10;

/// How many days after a period, and how many before it, a message is half as close to it. People
/// tell of things after they happen, so the following days count more than the preceding ones.
const HALF_AS_CLOSE_AFTER: f64 = 5.0;
const HALF_AS_CLOSE_BEFORE: f64 = 2.0;

/// Some days in the user's time zone.
#[derive(Debug)]
pub(crate) struct Period {
    days: Days,
    today: Date,
    zone: TimeZone,
    /// The bytes of the query that name it.
    pub words: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
enum Days {
    /// Counted from today, so its words mean other days in an old message.
    Relative(RangeInclusive<Date>),
    /// A day, a month or a year. One without a year is in every year.
    Calendar { year: Option<i16>, month: Option<i8>, day: Option<i8> },
}

/// Some days, and the places of the first and the last of the words that name them.
type Found = Option<(Days, RangeInclusive<usize>)>;

impl Period {
    pub fn named_in(query: &str, now: &ZonedDateTime) -> Option<Self> {
        let today = now.date();
        let words = Words::of(query, today);
        let readers = [iso_date_at, month_at, day_word_at, ago_at, weekday_at, week_at, year_at];
        let named = readers.into_iter().find_map(|read| words.find(read));

        let (days, words) = named.or_else(|| unspaced_day(query, today))?;
        Some(Self { days, today, zone: now.time_zone().clone(), words })
    }

    pub fn is_relative(&self) -> bool {
        matches!(self.days, Days::Relative(_))
    }

    pub fn includes_today(&self) -> bool {
        self.days_in(self.today.year()).is_some_and(|days| days.contains(&self.today))
    }

    /// Each time that it has come, in Unix milliseconds, newest first.
    pub fn occurrences(&self) -> Vec<RangeInclusive<i64>> {
        let is_yearly = matches!(self.days, Days::Calendar { year: None, .. });
        let years_back = if is_yearly { YEARS_BACK } else { 0 };

        let mut occurrences = Vec::new();
        for year in (self.today.year() - years_back..=self.today.year()).rev() {
            if let Some(days) = self.days_in(year)
                && let Ok(start) = self.zone.to_timestamp(days.start().to_datetime(Time::MIN))
                && let Ok(end) = self.zone.to_timestamp(days.end().to_datetime(Time::MAX))
            {
                occurrences.push(start.as_millisecond()..=end.as_millisecond());
            }
        }
        occurrences
    }

    /// From 1 for a message within the period to 0 for one far from it.
    pub fn closeness(&self, time: Timestamp) -> f64 {
        let said = self.zone.to_datetime(time).date();
        let Some(days) = self.days_in(said.year()) else {
            return 0.0;
        };
        let halvings = days_between(*days.end(), said) / HALF_AS_CLOSE_AFTER
            + days_between(said, *days.start()) / HALF_AS_CLOSE_BEFORE;
        0.5_f64.powf(halvings)
    }

    /// `any_year` counts only if the period names none.
    fn days_in(&self, any_year: i16) -> Option<RangeInclusive<Date>> {
        let (year, month, day) = match &self.days {
            Days::Relative(days) => return Some(days.clone()),
            Days::Calendar { year, month, day } => (year.unwrap_or(any_year), *month, *day),
        };
        let first = Date::new(year, month.unwrap_or(1), day.unwrap_or(1)).ok()?;
        let last = match (month, day) {
            (_, Some(_)) => first,
            (Some(_), None) => first.last_of_month(),
            (None, None) => first.last_of_year(),
        };
        Some(first..=last)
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
struct Words {
    texts: Vec<String>,
    bytes: Vec<Range<usize>>,
    today: Date,
}

impl Words {
    fn of(query: &str, today: Date) -> Self {
        let is_separator = |c: char| !c.is_alphanumeric() && c != '-';
        let mut words = Self { texts: Vec::new(), bytes: Vec::new(), today };
        let mut start = 0;
        for piece in query.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            if !matches!(word, "" | "of" | "de") {
                words.texts.push(word.to_lowercase());
                words.bytes.push(start..start + word.len());
            }
            start += piece.len();
        }
        words
    }

    /// The first days that `read` finds at any word, and the bytes that name them.
    fn find(&self, read: fn(&Self, usize) -> Found) -> Option<(Days, Range<usize>)> {
        let (days, places) = (0..self.texts.len()).find_map(|place| read(self, place))?;
        Some((days, self.bytes[*places.start()].start..self.bytes[*places.end()].end))
    }

    fn at(&self, place: usize) -> &str {
        self.texts.get(place).map_or("", String::as_str)
    }

    fn before(&self, place: usize) -> &str {
        place.checked_sub(1).map_or("", |before| self.at(before))
    }

    fn is_introduced(&self, place: usize) -> bool {
        INTRODUCTIONS.contains(&self.before(place))
    }

    fn ago(&self, span: Span) -> Option<Date> {
        self.today.checked_sub(span).ok()
    }
}

fn one_day(day: Date) -> Days {
    Days::Relative(day..=day)
}

fn iso_date_at(words: &Words, place: usize) -> Found {
    let word = words.at(place);
    if word.len() != ISO_DATE_BYTES {
        return None;
    }
    let date: Date = word.parse().ok()?;
    let days = Days::Calendar {
        year: Some(date.year()),
        month: Some(date.month()),
        day: Some(date.day()),
    };
    Some((days, place..=place))
}

/// A month, with the day and the year that stand beside it.
fn month_at(words: &Words, place: usize) -> Found {
    let follows_day = as_day(words.before(place)).is_some();
    let in_other_language = as_other_month(words.at(place)).filter(|_| follows_day);
    let month = as_month(words.at(place)).or(in_other_language)?;
    let mut first = place;
    let mut last = place;

    let mut day = as_day(words.before(place));
    if day.is_some() {
        first -= 1;
    } else if let Some(after) = as_day(words.at(place + 1)) {
        day = Some(after);
        last += 1;
    }
    let year = as_year(words.at(last + 1));
    if year.is_some() {
        last += 1;
    }

    // "May" and "march" are other words too.
    if first == last && !words.is_introduced(place) {
        return None;
    }
    Some((Days::Calendar { year, month: Some(month), day }, first..=last))
}

fn year_at(words: &Words, place: usize) -> Found {
    if !words.is_introduced(place) {
        return None;
    }
    let year = as_year(words.at(place))?;
    Some((Days::Calendar { year: Some(year), month: None, day: None }, place..=place))
}

/// "Today", "this morning", "yesterday", "last night" or "the day before yesterday".
fn day_word_at(words: &Words, place: usize) -> Found {
    let (days_ago, last) = match [words.at(place), words.at(place + 1), words.at(place + 2)] {
        ["day", "before", "yesterday"] => (2, place + 2),
        ["last", "night", _] => (1, place + 1),
        ["this", "morning" | "afternoon" | "evening", _] => (0, place + 1),
        [word, ..] if YESTERDAY.contains(&word) => (1, place),
        [word, ..] if TODAY.contains(&word) => (0, place),
        _ => return None,
    };
    Some((one_day(words.ago(days_ago.days())?), place..=last))
}

/// "Three days ago". Weeks and months are meant roughly.
fn ago_at(words: &Words, place: usize) -> Found {
    if words.at(place + 2) != "ago" {
        return None;
    }
    let count = as_count(words.at(place))?;
    let (span, leeway) = match words.at(place + 1).trim_end_matches('s') {
        "day" => (count.days(), 0),
        "week" => (count.weeks(), 3),
        "month" => (count.months(), 15),
        _ => return None,
    };
    let middle = words.ago(span)?;
    let days = middle.saturating_sub(leeway.days())..=middle.saturating_add(leeway.days());
    Some((Days::Relative(days), place..=place + 2))
}

/// "Last Tuesday" and "on Tuesday" are the latest before today.
fn weekday_at(words: &Words, place: usize) -> Found {
    let number = WEEKDAYS.split(' ').position(|name| name == words.at(place + 1))?;
    if !matches!(words.at(place), "last" | "on" | "past") {
        return None;
    }
    let weekday = Weekday::from_monday_zero_offset(number as i8).ok()?;
    Some((one_day(words.today.nth_weekday(-1, weekday).ok()?), place..=place + 1))
}

/// "This" or "last" week, weekend, month or year.
fn week_at(words: &Words, place: usize) -> Found {
    let today = words.today;
    let monday = words.ago(today.weekday().to_monday_zero_offset().days())?;
    let last_sunday = monday.yesterday().ok()?;

    let days = match (words.at(place), words.at(place + 1)) {
        ("this", "week") => monday..=today,
        ("this", "month") => today.first_of_month()..=today,
        ("past", "week") => words.ago(1.week())?..=today,
        ("past", "month") => words.ago(1.month())?..=today,
        ("last", "week") => monday.saturating_sub(1.week())..=last_sunday,
        ("last", "weekend") => last_sunday.yesterday().ok()?..=last_sunday,
        ("last", "month") => {
            let day = words.ago(1.month())?;
            day.first_of_month()..=day.last_of_month()
        }
        ("last", "year") => {
            let day = words.ago(1.year())?;
            day.first_of_year()..=day.last_of_year()
        }
        _ => return None,
    };
    Some((Days::Relative(days), place..=place + 1))
}

fn unspaced_day(query: &str, today: Date) -> Option<(Days, Range<usize>)> {
    UNSPACED_DAYS.into_iter().find_map(|(word, days_ago)| {
        let start = query.find(word)?;
        Some((one_day(today.checked_sub(days_ago.days()).ok()?), start..start + word.len()))
    })
}

fn as_year(word: &str) -> Option<i16> {
    let year = word.parse().ok()?;
    (1990..2200).contains(&year).then_some(year)
}

/// Its whole name, or the first three or four letters.
fn as_month(word: &str) -> Option<i8> {
    let may_be_short = (3..=4).contains(&word.len());
    let mut names = MONTHS.split(' ');
    let place = names.position(|name| name == word || (may_be_short && name.starts_with(word)))?;
    Some(place as i8 + 1)
}

fn as_other_month(word: &str) -> Option<i8> {
    let place_in = |names: &str| names.split(' ').position(|name| name == word);
    Some(OTHER_MONTHS.into_iter().find_map(place_in)? as i8 + 1)
}

/// "8" or "8th".
fn as_day(word: &str) -> Option<i8> {
    let day = word.trim_end_matches(char::is_alphabetic).parse().ok()?;
    (1..=31).contains(&day).then_some(day)
}

/// Small enough to make a span of any unit.
fn as_count(word: &str) -> Option<i16> {
    if word == "a" {
        return Some(1);
    }
    match COUNTS.split(' ').position(|name| name == word) {
        Some(place) => Some(place as i16 + 1),
        None => word.parse::<u8>().ok().map(i16::from),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A Sunday, and already the 27th only east of Greenwich.
    fn period(query: &str) -> Option<Period> {
        Period::named_in(query, &"2026-12-27T02:00:00+09:00[+09:00]".parse().unwrap())
    }

    fn days(query: &str) -> String {
        let days = period(query).unwrap().days_in(2026).unwrap();
        format!("{} {}", days.start(), days.end())
    }

    #[test]
    fn dates_are_read_as_people_write_them() {
        for query in [
            "on 8 May, 2023?",
            "May 8th 2023",
            "the 8th of may 2023",
            "see 2023-05-08",
            "el 8 de mayo de 2023",
            "am 8. Mai 2023",
        ] {
            assert_eq!(days(query), "2023-05-08 2023-05-08", "{query}");
        }
    }

    #[test]
    fn a_month_or_a_year_alone_must_be_introduced() {
        assert_eq!(days("what happened in March"), "2026-03-01 2026-03-31");
        assert_eq!(days("orders during 2023"), "2023-01-01 2023-12-31");
        assert!(period("may I see order 2023").is_none());
    }

    #[test]
    fn days_are_counted_from_the_users_today() {
        for (query, expected) in [
            ("Yesterday", "2026-12-26 2026-12-26"),
            ("我们昨天聊了什么", "2026-12-26 2026-12-26"),
            ("the day before yesterday", "2026-12-25 2026-12-25"),
            ("last Tuesday", "2026-12-22 2026-12-22"),
            ("last Sunday", "2026-12-20 2026-12-20"),
            ("three days ago", "2026-12-24 2026-12-24"),
            ("2 weeks ago", "2026-12-10 2026-12-16"),
            ("last week", "2026-12-14 2026-12-20"),
            ("last month", "2026-11-01 2026-11-30"),
        ] {
            assert_eq!(days(query), expected, "{query}");
        }
        assert_eq!(period("what, last Tuesday?").unwrap().words, 6..18);
    }

    #[test]
    fn a_day_begins_in_the_users_zone_and_one_with_no_year_comes_every_year() {
        let starts: Vec<String> = period("on 21 April")
            .unwrap()
            .occurrences()
            .iter()
            .map(|times| Timestamp::from_millisecond(*times.start()).unwrap().to_string())
            .collect();
        assert_eq!(starts[..2], ["2026-04-20T15:00:00Z", "2025-04-20T15:00:00Z"]);
    }

    #[test]
    fn the_days_after_a_period_are_closer_than_those_before() {
        let may = period("in May 2023").unwrap();
        assert_eq!(may.closeness("2023-05-20T00:00:00Z".parse().unwrap()), 1.0);
        assert_eq!(may.closeness("2023-06-05T00:00:00Z".parse().unwrap()), 0.5);
        assert_eq!(may.closeness("2023-04-29T00:00:00Z".parse().unwrap()), 0.5);
    }
}
