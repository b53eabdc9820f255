//! The flags that limit what each user may store.

use session_store::Quota;

const UNITS: [(&str, u64); 9] = [
    ("", 1),
    ("kb", 1_000),
    ("mb", 1_000_000),
    ("gb", 1_000_000_000),
    ("tb", 1_000_000_000_000),
    ("kib", 1 << 10),
    ("mib", 1 << 20),
    ("gib", 1 << 30),
    ("tib", 1 << 40),
];

#[derive(Default, clap::Args)]
#[group(id = "quota")]
pub(super) struct Options {
    /// Refuse to store more than this for one user, such as 500MB or 2GiB
    #[arg(long, value_name = "SIZE", value_parser = parse_size)]
    max_user_bytes: Option<u64>,
    /// Refuse to start more sessions than this for one user
    #[arg(long, value_name = "N")]
    max_user_sessions: Option<u64>,
}

impl Options {
    pub fn quota(&self) -> Quota {
        Quota { bytes: self.max_user_bytes, sessions: self.max_user_sessions }
    }
}

fn parse_size(text: &str) -> Result<u64, &'static str> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let (number, unit) = text.split_at(digits);
    let unit = UNITS.iter().find(|(name, _)| name.eq_ignore_ascii_case(unit.trim()));
    let size = unit.and_then(|(_, bytes)| number.parse::<u64>().ok()?.checked_mul(*bytes));
    size.ok_or("give a whole number of bytes, or a size such as 500MB or 2GiB")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_size_is_a_whole_number_with_an_optional_unit() {
        assert_eq!(parse_size("12"), Ok(12));
        assert_eq!(parse_size("500MB"), Ok(500_000_000));
        assert_eq!(parse_size("2 gib"), Ok(2 << 30));
        for wrong in ["", "MB", "1.5GB", "-1", "5m", "99999999999TB"] {
            assert!(parse_size(wrong).is_err(), "{wrong}");
        }
    }
}
