//! `.env` as people save it. Each line is read alone, so that a bad one hides no other.

/// A file's settings, and the numbers of the lines that are not settings.
#[derive(Debug, Default)]
pub(crate) struct DotEnv {
    pub values: Vec<(String, String)>,
    pub bad_lines: Vec<usize>,
}

impl DotEnv {
    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        for (number, line) in (1..).zip(text.replace("\r\n", "\n").split(['\n', '\r'])) {
            let line = line.trim();
            match setting(line) {
                Some(setting) => file.values.push(setting),
                None if line.is_empty() || line.starts_with('#') => {}
                None => file.bad_lines.push(number),
            }
        }
        file
    }

    /// The last value given for `name`, in any letter case. A blank one counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        let given = || self.values.iter().rev().filter(|(_, value)| !value.is_empty());
        let exact = given().find(|(key, _)| key == name);
        let (_, value) =
            exact.or_else(|| given().find(|(key, _)| key.eq_ignore_ascii_case(name)))?;
        Some(value)
    }
}

pub(crate) fn setting(line: &str) -> Option<(String, String)> {
    let (name, value) = line.split_once('=')?;
    let value = value.trim();
    // dotenvy reads names, `export`, quotes and comments. It would expand `$` and stop at a space
    // or a backslash, which breaks keys and Windows paths, so those reach it escaped.
    let value = if value.starts_with('"') {
        value.replace('\\', "\\\\").replace("\\\\\"", "\\\"").replace('$', "\\$")
    } else if value.starts_with('\'') {
        value.to_owned()
    } else {
        let comment = [" #", "\t#"].into_iter().filter_map(|mark| value.find(mark)).min();
        let end = if value.starts_with("# ") { 0 } else { comment.unwrap_or(value.len()) };
        quoted(value[..end].trim_end())
    };
    let line = format!("{}={value}", name.trim());
    let (name, value) = dotenvy::from_read_iter(line.as_bytes()).next()?.ok()?;
    Some((name, value.trim().to_owned()))
}

fn quoted(value: &str) -> String {
    format!("\"{}\"", value.replace('\\', "\\\\").replace('"', "\\\"").replace('$', "\\$"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_mean_what_they_look_like() {
        let file = DotEnv::parse(
            "export A=pa$word \r\nB=\"pa$word\" # why\r\nnot a setting\r\nC=C:\\new folder\\x\r\n\
             D=it's\r\nE=\r\n\r\n# note\r\nf = 'a#b'\r\nG=\"open\r\nH=x#y # z",
        );
        let values = ["A", "B", "C", "D", "F", "H"].map(|name| file.get(name).unwrap());
        assert_eq!(values, ["pa$word", "pa$word", "C:\\new folder\\x", "it's", "a#b", "x#y"]);
        assert_eq!(file.get("E"), None);
        assert_eq!(file.bad_lines, [3, 10]);
    }

    #[test]
    fn fuzz_no_line_hides_a_later_one() {
        testkit::fuzz(&["export A=\"pa$word\" # why\nB='x'\nC=C:\\new folder"], |text| {
            let file = DotEnv::parse(&format!("{}\nLAST=seen", String::from_utf8_lossy(text)));
            assert_eq!(file.get("LAST"), Some("seen"));
        });
    }
}
