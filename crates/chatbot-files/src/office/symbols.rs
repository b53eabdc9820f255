//! Fonts whose letters are other signs: in Symbol, "5 mg" shows as "5 μg".

/// A font's codes are also written as these, which Unicode leaves for private use.
const PRIVATE_START: u32 = 0xf000;
/// Each font's codes, and what they show.
const FONTS: [(&str, &str, &str); 3] = [
    (
        "Symbol",
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ£³¹»±´¸°¥®¬«Öå·×¶Î¢Þ-",
        "αβχδεφγηιϕκλμνοπθρστυϖωξψζΑΒΧΔΕΦΓΗΙϑΚΛΜΝΟΠΘΡΣΤΥςΩΞΨΖ≤≥≠≈±×÷°∞→←↔√∑•⋅∂∈′⇒−",
    ),
    ("Wingdings", "ûüýþ¨oqxàèJL", "✗✓☒☑☐☐☐☒→→☺☹"),
    ("Wingdings 2", "OPRST£", "✗✓☑☒☒☐"),
];

pub(super) fn is_symbol_font(font: &str) -> bool {
    FONTS.iter().any(|(name, ..)| *name == font)
}

/// What a character shows in that font. One that we do not know is [marked](is_unknown).
pub(super) fn shown(font: &str, character: char) -> char {
    let offset = if is_unknown(character) { PRIVATE_START } else { 0 };
    let Ok(code) = u8::try_from(u32::from(character) - offset) else { return character };
    let code = char::from(code);
    let signs = FONTS.iter().find(|(name, ..)| *name == font);
    let known = signs
        .and_then(|(_, codes, signs)| codes.chars().zip(signs.chars()).find(|pair| pair.0 == code));
    match known {
        Some((_, sign)) => sign,
        None if code == ' '
            || (font == "Symbol" && "0123456789!#%&()+,./:;<=>?[]{}|".contains(code)) =>
        {
            code
        }
        None => char::from_u32(PRIVATE_START + u32::from(code)).unwrap_or(character),
    }
}

pub(super) fn is_unknown(character: char) -> bool {
    (PRIVATE_START..=PRIVATE_START + 0xff).contains(&u32::from(character))
}
