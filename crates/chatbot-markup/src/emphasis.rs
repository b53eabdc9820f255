//! Which stars, underscores and tildes are emphasis: only a pair that stands around whole words.

const BEFORE_OPENING: &str = "([{\"'“‘«„¿¡—–-|*_~";
const AFTER_CLOSING: &str = ".,;:!?)]}\"'”’»“…—–-|*_~";
const LONGEST_RUN: usize = 3;
/// More marks than this are not open at once in prose, and each is looked at for every later one.
const MOST_OPEN: usize = 8;

/// One or more of the same mark, and what stands around them.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    start: usize,
    pub length: usize,
    pub mark: char,
    before: char,
    after: char,
    second_after: char,
}

impl Run {
    pub fn at(line: &[char], start: usize) -> Self {
        let mark = line[start];
        let length = line[start..].iter().take_while(|next| **next == mark).count();
        let at = |place: usize| line.get(place).copied().unwrap_or(' ');
        Self {
            start,
            length,
            mark,
            before: start.checked_sub(1).map_or(' ', at),
            after: at(start + length),
            second_after: at(start + length + 1),
        }
    }

    /// Double stars are seldom anything else, so less is asked of what stands around them.
    fn is_bold(&self) -> bool {
        self.mark == '*' && self.length > 1
    }

    fn can_open(&self) -> bool {
        let starts_word = self.before.is_whitespace()
            || BEFORE_OPENING.contains(self.before)
            || (self.is_bold() && (is_unspaced(self.before) || "/:".contains(self.before)));
        let is_glob = !self.is_bold() && "./,)'".contains(self.after);
        let has_usual_length = self.length <= LONGEST_RUN && (self.mark != '~' || self.length == 2);
        starts_word && has_usual_length && !self.after.is_whitespace() && !is_glob
    }

    fn can_close(&self) -> bool {
        let is_extension = self.after == '.' && self.second_after.is_ascii_alphanumeric();
        let ends_word = self.after.is_whitespace()
            || (AFTER_CLOSING.contains(self.after) && !is_extension)
            || (self.is_bold() && (is_unspaced(self.after) || self.after == '/'))
            || (self.is_bold() && self.before == ':');
        ends_word && !self.before.is_whitespace() && !"/\\(".contains(self.before)
    }
}

/// Chinese and Japanese have no spaces between words, and Korean none before an ending.
fn is_unspaced(character: char) -> bool {
    matches!(character, '\u{2e80}'..='\u{9fff}' | '\u{ac00}'..='\u{d7af}' | '\u{ff00}'..='\u{ffef}')
}

/// What a run does.
#[derive(Clone, Copy)]
pub(crate) enum Effect {
    None,
    Opens,
    Closes,
}

/// That of each of the runs.
pub(crate) fn effects(line: &[char], runs: &[Run]) -> Vec<Effect> {
    let mut effects = vec![Effect::None; runs.len()];
    // Places in `runs`.
    let mut open: Vec<usize> = Vec::new();
    for (place, &run) in runs.iter().enumerate() {
        let is_like =
            |other: &usize| runs[*other].mark == run.mark && runs[*other].length == run.length;
        if run.can_close()
            && let Some(depth) = open.iter().rposition(is_like)
        {
            let opening = open[depth];
            open.truncate(depth);
            if !is_name_or_sum(&line[runs[opening].start + run.length..run.start], run) {
                effects[opening] = Effect::Opens;
                effects[place] = Effect::Closes;
            }
        } else if run.can_open() && open.len() < MOST_OPEN {
            open.push(place);
        }
    }
    effects
}

/// Such as `__init__`, or what is between the stars of `2 *3* 4`.
fn is_name_or_sum(inside: &[char], run: Run) -> bool {
    match (run.mark, run.length) {
        ('_', 2..) => !inside.contains(&' '),
        ('_', 1) if inside.contains(&'_') => true,
        ('*' | '_', 1) => !inside.iter().any(|character| character.is_alphabetic()),
        _ => false,
    }
}
