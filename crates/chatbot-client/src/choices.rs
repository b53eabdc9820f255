//! Values that both a flag and a slash command take.

use chatbot_engine::Recall;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum RecallChoice {
    Off,
    Session,
    All,
}

impl From<RecallChoice> for Recall {
    fn from(choice: RecallChoice) -> Self {
        match choice {
            RecallChoice::Off => Self::Off,
            RecallChoice::Session => Self::Session,
            RecallChoice::All => Self::All,
        }
    }
}

pub fn parse_temperature(text: &str) -> Result<f64, &'static str> {
    match text.parse::<f64>() {
        Ok(value) if value.is_finite() && value >= 0.0 => Ok(value),
        _ => Err("a temperature is a number, 0 or more"),
    }
}
