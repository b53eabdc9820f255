//! What Unicode has of TeX.

/// Each command, and then its character.
const SYMBOLS: &str = "\
    alpha α beta β gamma γ delta δ epsilon ϵ varepsilon ε zeta ζ eta η theta θ iota ι kappa κ \
    lambda λ mu μ nu ν xi ξ pi π rho ρ sigma σ tau τ upsilon υ phi ϕ varphi φ chi χ psi ψ omega ω \
    Gamma Γ Delta Δ Theta Θ Lambda Λ Xi Ξ Pi Π Sigma Σ Phi Φ Psi Ψ Omega Ω \
    times × cdot · div ÷ pm ± mp ∓ le ≤ leq ≤ ge ≥ geq ≥ ne ≠ neq ≠ approx ≈ equiv ≡ sim ∼ \
    cong ≅ propto ∝ lt < gt > ll ≪ gg ≫ infty ∞ partial ∂ nabla ∇ sum ∑ prod ∏ int ∫ oint ∮ \
    in ∈ notin ∉ subset ⊂ subseteq ⊆ supset ⊃ supseteq ⊇ cup ∪ cap ∩ emptyset ∅ setminus ∖ \
    forall ∀ exists ∃ neg ¬ land ∧ wedge ∧ lor ∨ vee ∨ oplus ⊕ otimes ⊗ circ ∘ mid ∣ \
    to → rightarrow → leftarrow ← leftrightarrow ↔ Rightarrow ⇒ Leftarrow ⇐ Leftrightarrow ⇔ \
    implies ⟹ iff ⟺ mapsto ↦ ldots … dots … cdots ⋯ angle ∠ triangle △ perp ⊥ parallel ∥ \
    therefore ∴ hbar ℏ ell ℓ langle ⟨ rangle ⟩ lfloor ⌊ rfloor ⌋ lceil ⌈ rceil ⌉";
const FUNCTIONS: &str =
    "sin cos tan cot sec csc arcsin arccos arctan sinh cosh tanh log ln exp lim min max det gcd";

/// Each character, and then its other form.
const RAISED: &str = "0⁰1¹2²3³4⁴5⁵6⁶7⁷8⁸9⁹+⁺-⁻=⁼(⁽)⁾aᵃbᵇcᶜdᵈeᵉiⁱjʲkᵏmᵐnⁿpᵖrʳtᵗxˣyʸzᶻTᵀ∘°";
const LOWERED: &str = "0₀1₁2₂3₃4₄5₅6₆7₇8₈9₉+₊-₋=₌(₍)₎aₐeₑiᵢjⱼkₖmₘnₙpₚrᵣsₛtₜxₓ";
const DOUBLE_STRUCK: &str = "CℂNℕPℙQℚRℝZℤ";

pub(crate) fn symbol(command: &str) -> Option<&'static str> {
    let mut words = SYMBOLS.split(' ');
    while let Some((name, symbol)) = words.next().zip(words.next()) {
        if name == command {
            return Some(symbol);
        }
    }
    None
}

pub(crate) fn is_function(command: &str) -> bool {
    FUNCTIONS.split(' ').any(|name| name == command)
}

pub(crate) fn raised(text: &str) -> Option<String> {
    in_other_form(text, RAISED)
}

pub(crate) fn lowered(text: &str) -> Option<String> {
    in_other_form(text, LOWERED)
}

pub(crate) fn double_struck(text: &str) -> Option<String> {
    in_other_form(text, DOUBLE_STRUCK)
}

/// `None` unless every character has that form.
fn in_other_form(text: &str, table: &str) -> Option<String> {
    let table: Vec<char> = table.chars().collect();
    let form_of = |plain| table.chunks(2).find(|pair| pair[0] == plain).map(|pair| pair[1]);
    text.chars().filter(|character| *character != ' ').map(form_of).collect()
}
