//! Languages other than English: which of them a text may be in, and a word's forms in those.
//!
//! A text's small words vote. Most messages are too short for a sure answer, so the result is a set
//! of languages, and a word is stemmed in each of them.

use super::fold::fold;
use foldhash::HashMap;
use session_core::words::is_stop_word;
use snowball_stemmers_rs::{Algorithm, Stemmer};
use std::sync::LazyLock;
use unicode_normalization::UnicodeNormalization;

/// Only this many of a text's first words vote.
const VOTERS: usize = 30;
/// One foreign small word may be a name, or an English word such as "war".
const FEWEST_VOTES: u8 = 2;
/// A shorter stem would meet too many other words.
const SHORTEST_STEM: usize = 3;
const LONGEST_WORD_BYTES: usize = 64;
/// The shortest first part of a compound, and the shortest last part.
const SHORTEST_MODIFIER: usize = 3;
const SHORTEST_HEAD: usize = 5;
/// In English text, a capitalised word of this length is likely to be a German compound.
const STRAY_COMPOUND_BYTES: usize = 15;

#[derive(Clone, Copy, PartialEq)]
enum Script {
    Latin,
    Cyrillic,
    Greek,
    Arabic,
    Devanagari,
}

struct Language {
    algorithm: Algorithm,
    script: Script,
    /// It writes compounds as one word.
    compounds: bool,
    small_words: &'static str,
}

const fn language(algorithm: Algorithm, script: Script, small_words: &'static str) -> Language {
    Language { algorithm, script, compounds: false, small_words }
}

const fn compounding(algorithm: Algorithm, small_words: &'static str) -> Language {
    Language { algorithm, script: Script::Latin, compounds: true, small_words }
}

const LANGUAGES: [Language; 15] = [
    compounding(
        Algorithm::German,
        "aber als am an auch auf aus bei bin bis bist das dass dein dem den der des die diese du \
         ein eine einem einen einer er es für gibt habe haben hat hatte ich ihr im in ist kann \
         kannst man mein meine meinem meinen meiner mich mir mit nach nicht noch nur oder schon \
         sehr sein sich sie sind um und uns vom von vor wann war warum was welche wenn wer wie wir \
         wird wo zu zum zur über",
    ),
    compounding(
        Algorithm::Dutch,
        "aan als ben bij dan dat de deze die dit een en er heb hebben heeft het hij hoe ik in is \
         je jij kan maar met mij mijn naar niet nog of om ook op te uit van voor waar waarom \
         wanneer was wat we welke wie wij ze zijn",
    ),
    compounding(
        Algorithm::Swedish,
        "att av de den det du då eller en ett från för han har hon hur i inte jag kan med men mig \
         min mina mitt när och om på som så till vad var varför vem vi vilken är",
    ),
    language(
        Algorithm::Spanish,
        Script::Latin,
        "a al como con cual cuando cuanto de del donde el ella en era es esa ese eso esta estoy \
         este esto fue ha hay la las le lo los me mi mis muy más no nos o para pero por porque \
         puedes que quien se si sin sobre son soy su sus te tengo tiene tu un una unos y ya yo",
    ),
    language(
        Algorithm::French,
        Script::Latin,
        "a ai au aux avec avons c ce ces cette comment d dans de des du elle en est et il ils j je \
         l la le les leur m ma mais me mes moi mon n ne nous on ou par pas peux plus pour pourquoi \
         qu quand que quel quelle qui quoi sa se ses sommes son sont suis sur très tu un une vous y",
    ),
    language(
        Algorithm::Italian,
        Script::Latin,
        "a al alla anche che chi ci come con cosa da dal degli dei del dell della delle di dove e \
         gli ha ho i il in io l la le lo ma mi mia miei mio molto ne nel nell nella non per perché \
         più puoi qual quale quando questa questo se si sono su sul ti tu un una uno",
    ),
    language(
        Algorithm::Portuguese,
        Script::Latin,
        "a ao as com como da das de do dos e ela ele em essa esse esta estou eu foi isso já mais \
         mas me meu minha muito na no nos não o onde os ou para por porque qual quando que quem se \
         seu sou sua são tem tenho um uma você",
    ),
    language(
        Algorithm::Polish,
        Script::Latin,
        "a ale bardzo być był co czy dla dlaczego do gdzie i ja jak jaka jaki jest jestem już \
         kiedy kto który ma mam mi mnie moja moje mój na nie o od po przez się są ta tak ten to w z \
         za ze że",
    ),
    language(
        Algorithm::Turkish,
        Script::Latin,
        "ama bana ben benim bir biz bu da daha de değil en gibi hangi her ile için kadar ki kim mi \
         mu nasıl ne neden nedir nerede o olan olarak sen var ve veya ya yok çok şu",
    ),
    language(
        Algorithm::Indonesian,
        Script::Latin,
        "ada adalah akan aku anda apa atau bagaimana bisa dan dari dengan di dia ini itu juga kami \
         kamu kapan ke mana mengapa pada saya siapa sudah tidak untuk yang",
    ),
    language(
        Algorithm::Russian,
        Script::Cyrillic,
        "а без бы был была были было в вот все вы где да для до его ее если есть же за и из или к \
         как какая какой когда кто ли меня мне мой моя мы на не нет но о об он она они от по \
         почему при с так такое то ты у уже что это я",
    ),
    language(
        Algorithm::Ukrainian,
        Script::Cyrillic,
        "а або але був була в вже ви вона вони від він де для до з за коли мене мені ми моя мій на \
         не так ти у хто це чи чому що я як який є і",
    ),
    language(
        Algorithm::Greek,
        Script::Greek,
        "από για δεν είμαι είναι ένα η θα και με μια μου να ο οι που πως σε στη στην στο τα τη την \
         της τι το τον του των",
    ),
    language(
        Algorithm::Arabic,
        Script::Arabic,
        "أن أنا أو أين إلى التي الذي ثم على عن في قد كان كيف لا لم لماذا ما ماذا متى مع من هذا هذه \
         هل هو هي و",
    ),
    language(
        Algorithm::Hindi,
        Script::Devanagari,
        "और एक कब कहाँ का की के कैसे को कौन क्या था थी नहीं ने पर भी मुझे में मेरा मेरी मैं यह वह से हूँ है हैं",
    ),
];

/// One bit for each of [`LANGUAGES`].
type LanguageSet = u16;
const ALL: LanguageSet = (1 << LANGUAGES.len()) - 1;

/// What is known of a text's language.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Languages {
    English,
    /// It is in one of these.
    Foreign(LanguageSet),
    Unknown,
}

impl Languages {
    pub fn of(text: &str) -> Self {
        let mut english_votes = 0;
        let mut votes = [0; LANGUAGES.len()];
        let mut voters = 0;
        for word in text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()) {
            if word.len() <= LONGEST_WORD_BYTES {
                let word = fold(word);
                english_votes += u8::from(is_stop_word(&word));
                for place in places(languages_with_small_word(&word)) {
                    votes[place] += 1;
                }
            }
            voters += 1;
            if voters == VOTERS {
                break;
            }
        }

        let most = votes.into_iter().max().unwrap_or(0);
        if most >= FEWEST_VOTES && most > english_votes {
            // Related languages share many small words, so a near miss counts too.
            let close = places(ALL).filter(|&place| votes[place] + 1 >= most);
            return Self::Foreign(close.fold(0, |set, place| set | 1 << place));
        }
        // So much text with no small word of ours is code, a list or a table.
        if english_votes > most || voters == VOTERS { Self::English } else { Self::Unknown }
    }

    pub fn has_small_word(self, folded: &str) -> bool {
        let candidates = match self {
            Self::Foreign(set) => set,
            // Other scripts have no word in common with English.
            _ if script_of(folded).is_some_and(|script| script != Script::Latin) => ALL,
            _ => return false,
        };
        languages_with_small_word(folded) & candidates != 0
    }

    /// The folded forms under which a word of this text is also to be found.
    pub fn forms_to_index(self, written: &str) -> Vec<String> {
        let is_stray_compound =
            written.len() >= STRAY_COMPOUND_BYTES && written.starts_with(char::is_uppercase);
        let set = match self {
            Self::Foreign(set) if script_of(written) == Some(Script::Latin) => set,
            Self::English if written.is_ascii() && !is_stray_compound => return Vec::new(),
            _ => ALL,
        };

        let mut forms = Vec::new();
        for (language, stem) in stems(written, set) {
            if language.compounds {
                forms.extend(ends_of_compound(&stem));
            }
            forms.push(stem);
        }
        without_repeats(forms)
    }

    /// The folded forms under which a word of this query is also to be sought.
    pub fn forms_to_seek(self, written: &str) -> Vec<String> {
        let is_name = written.starts_with(char::is_uppercase);
        if self == Self::English && written.is_ascii() && !is_name {
            return Vec::new();
        }
        without_repeats(stems(written, ALL).into_iter().map(|(_, stem)| stem).collect())
    }
}

/// A German word with its umlauts written as two letters, if it has any.
pub(crate) fn with_umlauts_spelt_out(written: &str) -> Option<String> {
    let word = written.to_lowercase();
    if !word.contains(['ä', 'ö', 'ü']) {
        return None;
    }
    Some(word.replace('ä', "ae").replace('ö', "oe").replace('ü', "ue"))
}

/// Stemmers need a word's accents, so it is folded afterwards.
fn stems(written: &str, set: LanguageSet) -> Vec<(&'static Language, String)> {
    if written.len() > LONGEST_WORD_BYTES || written.contains(char::is_numeric) {
        return Vec::new();
    }
    let word: String = written.replace('İ', "i").to_lowercase().nfc().collect();
    let script = script_of(&word);

    let mut stems = Vec::new();
    for place in places(set) {
        let language = &LANGUAGES[place];
        if Some(language.script) != script {
            continue;
        }
        let stem = fold(&Stemmer::create(language.algorithm).stem(&word));
        if stem.chars().count() >= SHORTEST_STEM {
            stems.push((language, stem));
        }
    }
    stems
}

/// With no dictionary to say where a compound's last part begins, every place is tried.
fn ends_of_compound(stem: &str) -> Vec<String> {
    if !stem.is_ascii() {
        return Vec::new();
    }
    let last_start = stem.len().saturating_sub(SHORTEST_HEAD);
    (SHORTEST_MODIFIER..=last_start).map(|start| stem[start..].to_owned()).collect()
}

fn without_repeats(mut forms: Vec<String>) -> Vec<String> {
    forms.sort_unstable();
    forms.dedup();
    forms
}

fn script_of(word: &str) -> Option<Script> {
    match word.chars().next()? {
        'A'..='\u{24f}' => Some(Script::Latin),
        '\u{370}'..='\u{3ff}' => Some(Script::Greek),
        '\u{400}'..='\u{52f}' => Some(Script::Cyrillic),
        '\u{600}'..='\u{6ff}' => Some(Script::Arabic),
        '\u{900}'..='\u{97f}' => Some(Script::Devanagari),
        _ => None,
    }
}

fn places(set: LanguageSet) -> impl Iterator<Item = usize> {
    (0..LANGUAGES.len()).filter(move |place| set & 1 << place != 0)
}

fn languages_with_small_word(folded: &str) -> LanguageSet {
    static SETS: LazyLock<HashMap<String, LanguageSet>> = LazyLock::new(sets_by_small_word);
    SETS.get(folded).copied().unwrap_or(0)
}

fn sets_by_small_word() -> HashMap<String, LanguageSet> {
    let mut sets = HashMap::default();
    for (place, language) in LANGUAGES.iter().enumerate() {
        for word in language.small_words.split_whitespace() {
            *sets.entry(fold(word)).or_default() |= 1 << place;
        }
    }
    sets
}

/// Whether a text is in another language than English, by its small words or its letters.
pub(crate) fn is_foreign(text: &str) -> bool {
    let letters = text.chars().filter(|letter| letter.is_alphabetic());
    let (ascii, others) = letters.fold((0, 0), |(ascii, others), letter| {
        if letter.is_ascii() { (ascii + 1, others) } else { (ascii, others + 1) }
    });

    match Languages::of(text) {
        Languages::Foreign(_) => true,
        Languages::English => others > ascii,
        Languages::Unknown => others > 1,
    }
}
