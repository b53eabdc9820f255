//! Greetings, thanks and the like, which have words but no subject.

use super::fold::fold;
use session_core::words::is_unspaced;

/// A longer message has a subject, whatever it begins with.
const LONGEST_BYTES: usize = 160;

/// As [`fold`] spells them. Of two that overlap, the longer comes first.
const PHRASES: &str = "\
    good morning, good afternoon, good evening, good night, morning, evening, goodnight, hello, hi, hey, \
    howdy, how are you doing, how are things, how is it going, hows it going, hows your day, how was your day, \
    whats up, whats new, nice to meet you, long time no see, hope you are well, hope youre well, thank you, thanks, \
    thx, cheers, appreciate it, appreciated, well done, good job, nice work, sounds good, looks good, makes sense, \
    got it, i see, understood, never mind, no problem, no worries, youre welcome, excellent, wonderful, amazing, \
    brilliant, helpful, helps, interesting, alright, all right, fine, haha, have a nice day, have a good day, \
    have a great day, have a good weekend, see you later, see you tomorrow, see you soon, see you, talk to you later, \
    good day, take care, goodbye, bye, go on, go ahead, continue, \
    guten morgen, guten tag, guten abend, gute nacht, wie geht es dir, wie gehts, vielen dank, danke schon, danke, \
    alles klar, hallo, tschuss, goedemorgen, goedenavond, bedankt, dank je, god morgon, tack, hej, \
    buenos dias, buenas tardes, buenas noches, como estas, que tal, muchas gracias, gracias, hola, adios, vale, \
    bonjour, bonsoir, bonne nuit, salut, ca va, merci beaucoup, merci, au revoir, daccord, \
    buongiorno, buonasera, come stai, grazie mille, grazie, ciao, bom dia, boa tarde, boa noite, tudo bem, ola, \
    obrigado, obrigada, dzien dobry, dobry wieczor, dobranoc, czesc, dziekuje, dzieki, gunaydin, merhaba, nasilsin, \
    tesekkur ederim, tesekkurler, selamat pagi, apa kabar, terima kasih, chao buoi sang, xin chao, cam on, \
    доброе утро, добрыи день, добрыи вечер, как дела, здравствуите, привет, спасибо, доброго ранку, привіт, дякую, \
    καλημερα, ευχαριστω, صباح الخير, مساء الخير, السلام عليكم, مرحبا, شكرا, नमस्ते, धन्यवाद, \
    早上好, 早安, 晚上好, 晚安, 你好吗, 你好, 您好, 谢谢你, 谢谢, 再见, 好的, おはようございます, おはよう, こんにちは, こんばんは, \
    おやすみなさい, おやすみ, ありがとうございました, ありがとうございます, ありがとう, 좋은 아침이에요, 좋은 아침, 안녕하세요, 안녕, \
    감사합니다, 고마워요, 고마워";

/// What a short message says beside them, if it has any.
pub(crate) fn without_pleasantries(text: &str) -> Option<String> {
    if text.len() > LONGEST_BYTES {
        return None;
    }
    let is_in_word = |letter: char| {
        letter.is_alphanumeric()
            || ['\'', '’'].contains(&letter)
            || unicode_normalization::char::is_combining_mark(letter)
    };
    let words = Vec::from_iter(
        text.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty()).map(fold),
    );
    let whole = format!(" {} ", words.join(" "));

    let mut rest = whole.clone();
    for phrase in PHRASES.split(", ") {
        if !rest.contains(phrase) {
            continue;
        }
        let is_in_run = phrase.starts_with(is_unspaced);
        rest = if is_in_run {
            rest.replace(phrase, " ")
        } else {
            rest.replace(&format!(" {phrase} "), " ")
        };
    }
    (rest != whole).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_phrase_is_spelt_as_it_is_compared() {
        for phrase in PHRASES.split(", ") {
            assert_eq!(
                without_pleasantries(phrase).as_deref().map(str::trim),
                Some(""),
                "{phrase}"
            );
        }
    }

    #[test]
    fn the_rest_of_a_message_stays() {
        assert_eq!(without_pleasantries("Grüß dich, GUTEN Morgen!").unwrap().trim(), "gruss dich");
        assert_eq!(without_pleasantries("This history is thin"), None);
    }
}
