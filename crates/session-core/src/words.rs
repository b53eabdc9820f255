//! What both searching and erasing must know of words.

use foldhash::HashSet;
use std::sync::LazyLock;

const STOP_WORDS: &str = "\
    a about after again all also am an and any are arent as at be because been before being both \
    but by can cant could couldnt did didnt do does doesnt doing done dont down during each for \
    from had has hasnt have havent having he her here hers herself him himself his how i if im \
    in into is isnt it its itself ive just me might more most much my myself no nor not of off \
    on once only or other our ours out over own please same shall she should so some such than \
    that the their theirs them themselves then there these they theyre this those through to too \
    under until up us very was wasnt we were weve what when where which while who whom whose why \
    will with wont would wouldnt you your youre yours yourself youve";

/// Whether it is an English word, in lower case, that says nothing of a text's subject.
pub fn is_stop_word(word: &str) -> bool {
    static WORDS: LazyLock<HashSet<&str>> =
        LazyLock::new(|| STOP_WORDS.split_whitespace().collect());
    WORDS.contains(word)
}

/// Whether it is of a script in which spaces do not separate words.
pub fn is_unspaced(c: char) -> bool {
    matches!(
        c,
        '\u{0e00}'..='\u{0eff}' // Thai and Lao
            | '\u{1000}'..='\u{109f}' // Myanmar
            | '\u{1100}'..='\u{11ff}' // Hangul letters
            | '\u{1780}'..='\u{17ff}' // Khmer
            | '\u{3005}' // The mark that repeats an ideograph
            | '\u{3041}'..='\u{30fa}' // Kana, up to the dot that separates words
            | '\u{30fc}'..='\u{30ff}'
            | '\u{3400}'..='\u{9fff}' // Ideographs
            | '\u{ac00}'..='\u{d7af}' // Hangul syllables
            | '\u{f900}'..='\u{faff}' // Compatibility ideographs
            | '\u{ff66}'..='\u{ff9f}' // Half-width kana
            | '\u{20000}'..='\u{3ffff}' // Rare ideographs
    )
}
