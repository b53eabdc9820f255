//! The parts of a life, and the words that touch each.
//!
//! These only decide which of a user's statements come first when not all fit, and which newer
//! statement may have changed an older one. A statement needs none of these words to be recalled.

use super::{word_list::terms_of, words::Term};
use foldhash::HashMap;
use std::{ops::BitOrAssign, sync::LazyLock};

pub(crate) struct Topic {
    /// Letters only, since it is part of a term.
    pub name: &'static str,
    /// How much it matters that the model knows of it without being asked.
    pub importance: f64,
    /// Words with which people tell of it.
    pub told_with: &'static str,
    /// Further words of a request on which it bears.
    needed_for: &'static str,
}

const FOOD: &str = "recipe cook bake eat dinner lunch breakfast brunch supper snack meal food dish \
    dessert restaurant menu grocery drink cocktail wine picnic takeaway hungry protein";

pub(crate) const TOPICS: [Topic; 15] = [
    Topic {
        name: "allergies",
        importance: 2.5,
        told_with: "allergic allergy anaphylaxis anaphylactic epipen intolerant intolerance coeliac \
            celiac alergia alérgica alérgico allergique allergie allergisch allergica allergico \
            аллергия 过敏",
        needed_for: FOOD,
    },
    Topic {
        name: "diet",
        importance: 1.7,
        told_with: "gluten lactose dairy vegan vegetarian pescatarian halal kosher keto diet eat meat \
            pork alcohol sober caffeine vegano vegana végétarien végétarienne vegetarisch 素食 吃素",
        needed_for: FOOD,
    },
    Topic {
        name: "health",
        importance: 1.7,
        told_with: "diagnosed diagnosis chronic diabetes diabetic asthma arthritis epilepsy migraine \
            cancer adhd autistic dyslexia dyslexic anxiety depression insomnia pregnant surgery \
            injury injured wheelchair disabled disability blind colourblind colorblind deaf \
            medication meds pills prescribed insulin doctor therapist knee hip ankle spine \
            cholesterol hypertension thinners illness disease pain 怀孕 手术 生病 医生",
        needed_for: "health healthy exercise workout gym training stretch hike sleep headache \
            painkiller medicine drug dose supplement symptom sick ache dessert snack drink",
    },
    Topic {
        name: "style",
        importance: 1.8,
        told_with: "emoji emojis jargon metric imperial celsius fahrenheit concise verbose",
        needed_for: "",
    },
    Topic {
        name: "home",
        importance: 1.5,
        told_with: "live moved relocated settled hometown apartment flat house neighbourhood \
            neighborhood landlord vivo mudado habite déménagé wohne umgezogen abito moro живу \
            переехал переехала 住在 搬家 搬到",
        needed_for: "near nearby local around weather city town area commute weekend trip flight \
            address home garden",
    },
    Topic {
        name: "partner",
        importance: 1.3,
        told_with: "wife husband partner spouse girlfriend boyfriend fiancé fiancée married engaged \
            divorced divorce widowed esposa marido femme mari frau moglie marito жена муж 老婆 老公 \
            妻子 丈夫",
        needed_for: "anniversary wedding romantic valentine gift present birthday family",
    },
    Topic {
        name: "children",
        importance: 1.3,
        told_with: "son daughter kid child baby toddler twins teenager newborn grandson \
            granddaughter hijo hija fils fille sohn tochter figlio figlia сын дочь 儿子 女儿 孩子",
        needed_for: "family bedtime toy homework holiday vacation gift present birthday",
    },
    Topic {
        name: "relatives",
        importance: 1.0,
        told_with: "mother mum mom father dad parents brother sister grandmother grandma \
            grandfather grandpa aunt uncle cousin niece nephew madre padre mère père mutter vater \
            мама папа 妈妈 爸爸",
        needed_for: "family gift present birthday christmas",
    },
    Topic {
        name: "pets",
        importance: 1.1,
        told_with: "pet dog puppy cat kitten rabbit parrot horse hamster vet perro gato chien hund \
            katze собака кошка 狗 猫",
        needed_for: "animal houseplant plant leash",
    },
    Topic {
        name: "work",
        importance: 1.3,
        told_with: "job career employer employed unemployed hired fired retired promoted boss \
            freelance freelancer shifts profession nurse teacher engineer developer lawyer student \
            studying degree graduated university trabajo travaille arbeite lavoro работаю 工作 上班",
        needed_for: "work resume cv interview salary colleague office living",
    },
    Topic {
        name: "identity",
        importance: 1.2,
        told_with: "name born aged old pronouns native citizen nationality muslim jewish christian \
            catholic hindu buddhist atheist llamo appelle heiße chiamo зовут 名字 岁",
        needed_for: "age birthday visa passport",
    },
    Topic {
        name: "money",
        importance: 0.9,
        told_with: "afford debt mortgage rent loan savings salary income pension earn",
        needed_for: "money budget buy cheap price cost invest spend",
    },
    Topic {
        name: "transport",
        importance: 0.9,
        told_with: "car drive licence license bike bicycle motorbike commute fly",
        needed_for: "travel route trip tyre tire parking vehicle",
    },
    Topic {
        name: "tools",
        importance: 0.9,
        told_with: "laptop computer phone iphone android mac macbook linux ubuntu windows editor",
        needed_for: "install shortcut app software screenshot device",
    },
    Topic {
        name: "tastes",
        importance: 1.1,
        told_with: "favourite favorite prefer love hate dislike enjoy avoid fan hobby afraid scared \
            terrified phobia gusta encanta odio aime déteste préfère liebe hasse люблю 喜欢 讨厌",
        needed_for: "recommend recommendation suggest suggestion ideas",
    },
];

const EXCLUSIVE: [&str; 8] =
    ["allergies", "diet", "style", "home", "partner", "work", "transport", "tools"];

/// Some of [`TOPICS`]: one bit for each.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Topics(u16);

#[derive(Clone, Copy, Default)]
struct Touch {
    tells: Topics,
    needs: Topics,
}

impl Topics {
    pub const NONE: Self = Self(0);

    pub fn only(place: usize) -> Self {
        Self(1 << place)
    }

    pub fn named(name: &str) -> Self {
        TOPICS.iter().position(|topic| topic.name == name).map_or(Self::NONE, Self::only)
    }

    /// Those that a statement with these terms tells of.
    pub fn told_by(terms: &[Term]) -> Self {
        let mut topics = Self::NONE;
        for term in terms {
            topics |= touch_of(&term.text).tells;
        }
        topics
    }

    /// Those that bear on a request with these terms.
    pub fn needed_by(terms: &[Term]) -> Self {
        let mut topics = Self::told_by(terms);
        for term in terms {
            topics |= touch_of(&term.text).needs;
        }
        topics
    }

    /// Those in which a new fact usually ends an old one: people have one home, but many tastes.
    pub fn exclusive(self) -> Self {
        let mut exclusive = Self::NONE;
        for place in self.places().filter(|&place| EXCLUSIVE.contains(&TOPICS[place].name)) {
            exclusive |= Self::only(place);
        }
        exclusive
    }

    pub fn shared_with(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub fn overlaps(self, other: Self) -> bool {
        self.0 & other.0 != 0
    }

    /// Their places in [`TOPICS`].
    pub fn places(self) -> impl Iterator<Item = usize> {
        (0..TOPICS.len()).filter(move |&place| self.overlaps(Self::only(place)))
    }
}

impl BitOrAssign for Topics {
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}

fn touch_of(term: &str) -> Touch {
    static TOUCHES: LazyLock<HashMap<String, Touch>> = LazyLock::new(touches_by_term);
    TOUCHES.get(term).copied().unwrap_or_default()
}

fn touches_by_term() -> HashMap<String, Touch> {
    let mut touches: HashMap<String, Touch> = HashMap::default();
    for (place, topic) in TOPICS.iter().enumerate() {
        for term in terms_of(topic.told_with) {
            touches.entry(term).or_default().tells |= Topics::only(place);
        }
        for term in terms_of(topic.needed_for) {
            touches.entry(term).or_default().needs |= Topics::only(place);
        }
    }
    touches
}
