//! `.env` as people save it. Each line is read alone, so that a bad one hides no other.

/// One line's `NAME=value`.
#[derive(Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub value: String,
}

/// A file's variables, and the numbers of the lines that set none.
#[derive(Debug, Default)]
pub(crate) struct DotEnv {
    pub variables: Vec<Variable>,
    pub bad_lines: Vec<usize>,
}

impl DotEnv {
    pub fn parse(text: &str) -> Self {
        let mut file = Self::default();
        let text = text.replace("\r\n", "\n");
        for (number, line) in (1..).zip(text.split(['\n', '\r'])) {
            let line = line.trim();
            if let Some(variable) = Variable::parse(line) {
                file.variables.push(variable);
            } else if !line.is_empty() && !line.starts_with('#') {
                file.bad_lines.push(number);
            }
        }
        file
    }

    /// The last value given for `name`, or else for that name in another letter case.
    /// A blank one counts as none.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.last_value(|given| given == name)
            .or_else(|| self.last_value(|given| given.eq_ignore_ascii_case(name)))
    }

    fn last_value(&self, is_wanted: impl Fn(&str) -> bool) -> Option<&str> {
        let mut filled = self.variables.iter().filter(|variable| !variable.value.is_empty());
        let variable = filled.rfind(|variable| is_wanted(&variable.name))?;
        Some(&variable.value)
    }
}

impl Variable {
    pub fn parse(line: &str) -> Option<Self> {
        let (name, value) = line.split_once('=')?;
        let line = format!("{}={}", name.trim(), escape_for_dotenvy(value.trim()));

        let mut variables = dotenvy::from_read_iter(line.as_bytes());
        let (name, value) = variables.next()?.ok()?;
        Some(Self { name, value: value.trim().to_owned() })
    }
}

/// dotenvy reads names, `export`, quotes and comments. It would expand `$` and stop at a space
/// or a backslash, which breaks keys and Windows paths, so those reach it escaped.
fn escape_for_dotenvy(value: &str) -> String {
    if value.starts_with('\'') {
        return value.to_owned();
    }
    if value.starts_with('"') {
        // A quote that the user has escaped stays escaped.
        return value.replace('\\', r"\\").replace(r#"\\""#, r#"\""#).replace('$', r"\$");
    }

    let bare = without_comment(value);
    let escaped = bare.replace('\\', r"\\").replace('"', r#"\""#).replace('$', r"\$");
    format!("\"{escaped}\"")
}

fn without_comment(value: &str) -> &str {
    if value.starts_with("# ") {
        return "";
    }
    let comment = [" #", "\t#"].into_iter().filter_map(|mark| value.find(mark)).min();
    value[..comment.unwrap_or(value.len())].trim_end()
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
    fn the_last_filled_value_wins_and_the_exact_name_first() {
        let file = DotEnv::parse("A=first\nA=last\nA=\na=lower");
        assert_eq!(file.get("A"), Some("last"));
    }

    #[test]
    fn fuzz_no_line_hides_a_later_one() {
        testkit::fuzz(&["export A=\"pa$word\" # why\nB='x'\nC=C:\\new folder"], |text| {
            let file = DotEnv::parse(&format!("{}\nLAST=seen", String::from_utf8_lossy(text)));
            assert_eq!(file.get("LAST"), Some("seen"));
        });
    }
}
