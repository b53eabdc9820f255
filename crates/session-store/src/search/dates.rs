//! The period that a question names, such as "on 8 May 2023", "in May" or "2023-05-08".

use jiff::{Timestamp, ToSpan, civil::Date, tz::TimeZone};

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

#[derive(Debug, Default, PartialEq)]
pub(super) struct Period {
    year: Option<i16>,
    month: Option<i8>,
    day: Option<i8>,
}

impl Period {
    pub fn named_in(query: &str) -> Option<Self> {
        let query = query.to_lowercase();
        let words: Vec<&str> = query
            .split(|c: char| !c.is_alphanumeric() && c != '-')
            .filter(|word| !word.is_empty() && *word != "of")
            .collect();
        if let Some(date) =
            words.iter().find_map(|word| word.parse::<Date>().ok().filter(|_| word.len() == 10))
        {
            return Some(Self {
                year: Some(date.year()),
                month: Some(date.month()),
                day: Some(date.day()),
            });
        }
        let word = |at: usize| words.get(at).copied().unwrap_or_default();
        let year = |at| word(at).parse().ok().filter(|year| (1990..2200).contains(year));
        let day = |at| {
            word(at)
                .trim_end_matches(char::is_alphabetic)
                .parse()
                .ok()
                .filter(|day| (1..=31).contains(day))
        };
        let introduced = |at: usize| {
            matches!(
                word(at.wrapping_sub(1)),
                "in" | "during" | "last" | "early" | "late" | "since"
            )
        };
        let with_month = (0..words.len()).find_map(|at| {
            let named = |month: &&str| {
                *month == word(at)
                    || word(at).len() >= 3 && word(at).len() <= 4 && month.starts_with(word(at))
            };
            let month = Some(MONTHS.iter().position(named)? as i8 + 1);
            let period = Self {
                year: year(at + 1).or(year(at + 2)),
                month,
                day: day(at.wrapping_sub(1)).or(day(at + 1)),
            };
            // "May" and "march" are other words too.
            (period.year.is_some() || period.day.is_some() || introduced(at)).then_some(period)
        });
        with_month.or_else(|| {
            (0..words.len())
                .filter(|&at| introduced(at))
                .find_map(year)
                .map(|year| Self { year: Some(year), ..Self::default() })
        })
    }

    /// From 1 for a message within the period to 0 for one far from it. People tell of things
    /// after they happen, so the following days count more than the preceding ones.
    pub fn closeness(&self, time: Timestamp) -> f64 {
        let said = TimeZone::UTC.to_datetime(time).date();
        let Ok(first) = Date::new(
            self.year.unwrap_or(said.year()),
            self.month.unwrap_or(1),
            self.day.unwrap_or(1),
        ) else {
            return 0.0;
        };
        let last = match (self.month, self.day) {
            (_, Some(_)) => first,
            (Some(_), None) => first.last_of_month(),
            (None, None) => first.last_of_year(),
        };
        let days =
            |from: Date, to: Date| from.until(to).unwrap_or(0.days()).get_days().max(0) as f64;
        0.5_f64.powf(days(last, said) / 5.0 + days(said, first) / 2.0)
    }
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
        assert_eq!(
            Period::named_in("what happened in March"),
            Some(Period { month: Some(3), ..Period::default() })
        );
        assert_eq!(Period::named_in("may I see order 2023"), None);
    }
}
