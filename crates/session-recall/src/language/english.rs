//! What search knows of English beyond stemming.

use foldhash::HashMap;
use std::sync::LazyLock;

/// Forms that no stemmer can derive: each group is a base form, then its others.
const IRREGULAR: &str = "\
    become became, begin began begun, break broke broken, bring brought, build built, \
    buy bought, catch caught, child children, choose chose chosen, come came, draw drew drawn, \
    drink drank drunk, drive drove driven, eat ate eaten, fall fell fallen, feed fed, feel felt, \
    fight fought, find found, fly flew flown, foot feet, forget forgot forgotten, \
    get got gotten, give gave given, go went gone goes, grow grew grown, hear heard, \
    hide hid hidden, hold held, keep kept, know knew known, lend lent, lose lost, make made, \
    man men, mean meant, meet met, mouse mice, pay paid, person people, ride rode ridden, \
    run ran, say said, see saw seen, sell sold, send sent, shoot shot, sing sang sung, sit sat, \
    sleep slept, speak spoke spoken, spend spent, stand stood, steal stole stolen, \
    swim swam swum, take took taken, teach taught, tell told, think thought, throw threw thrown, \
    tooth teeth, understand understood, wake woke woken, wear wore worn, win won, woman women, \
    write wrote written";

pub(super) fn base_form(word: &str) -> &str {
    static BASES: LazyLock<HashMap<&str, &str>> = LazyLock::new(bases_by_form);
    BASES.get(word).copied().unwrap_or(word)
}

fn bases_by_form() -> HashMap<&'static str, &'static str> {
    let mut bases = HashMap::default();
    for group in IRREGULAR.split(',') {
        let mut forms = group.split_whitespace();
        let Some(base) = forms.next() else {
            continue;
        };
        for form in forms {
            bases.insert(form, base);
        }
    }
    bases
}
