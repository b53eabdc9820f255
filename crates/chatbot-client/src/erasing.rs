//! The steps of every erasure in the terminal: show what goes, ask, erase, and offer what repeats it.

use crate::screen::{Confirmation, Screen};
use anyhow::{Result, bail};
use chatbot_engine::{Chat, Transcripts};
use session_core::erasure::{Erasure, Found, Preview, Target};

/// Whether the user must say yes.
#[derive(Clone, Copy, PartialEq)]
pub enum Consent {
    /// `--yes` was given. It covers what was asked for, and none of the repeats.
    Given,
    /// An id names exactly what is meant.
    Implied,
    /// They are asked if they are there.
    Wanted,
    /// Words may have found the wrong thing, so nothing goes unless they are there to say yes.
    Needed,
}

/// An open chat must let go of what is erased too.
pub enum Eraser<'a> {
    Chat(&'a mut Chat),
    Store(&'a Transcripts),
}

impl Eraser<'_> {
    /// Says whether it was erased.
    pub async fn run(
        &mut self,
        screen: &Screen,
        target: &Target,
        consent: Consent,
    ) -> Result<bool> {
        let preview = self.preview(target).await?;
        screen.show_preview(&preview);
        let is_asked = matches!(consent, Consent::Wanted | Consent::Needed);
        if is_asked && !preview.found.is_empty() {
            match screen.confirm(&question(target, &preview)).await {
                Confirmation::No => return Ok(false),
                Confirmation::NobodyToAsk if consent == Consent::Needed => {
                    bail!("there is nobody to ask, so all is kept; pass --yes")
                }
                Confirmation::Yes | Confirmation::NobodyToAsk => {}
            }
        }

        let erasure = self.erase(target, &preview).await?;
        let shown = screen.show_erasure(target, &preview, &erasure);
        if !preview.repeats.is_empty() {
            self.offer(screen, &preview.repeats, consent).await?;
        }
        shown.map(|()| true)
    }

    async fn offer(&mut self, screen: &Screen, repeats: &[Found], consent: Consent) -> Result<()> {
        screen.show_repeats(repeats);
        let question =
            if repeats.len() == 1 { "Erase that too?" } else { "Erase any of these too?" };
        if consent == Consent::Given || screen.confirm(question).await != Confirmation::Yes {
            screen.show_how_to_erase(repeats);
            return Ok(());
        }

        for repeat in repeats {
            let target = repeat.target();
            // One of the others may have taken it along.
            let Ok(preview) = self.preview(&target).await else { continue };
            // One may be the secret again, and the next a memory that only shares a dose with it.
            if repeats.len() > 1 || preview.found.len() > 1 {
                screen.show_preview(&preview);
                if screen.confirm(&self::question(&target, &preview)).await != Confirmation::Yes {
                    continue;
                }
            }
            let erasure = self.erase(&target, &preview).await?;
            screen.show_erasure(&target, &preview, &erasure)?;
        }
        Ok(())
    }

    async fn preview(&self, target: &Target) -> Result<Preview> {
        let transcripts = match self {
            Self::Chat(chat) => chat.transcripts(),
            Self::Store(transcripts) => transcripts,
        };
        Ok(transcripts.preview_erasure(target, None).await?)
    }

    async fn erase(&mut self, target: &Target, preview: &Preview) -> Result<Erasure> {
        Ok(match self {
            Self::Chat(chat) => chat.erase(target, preview).await?,
            Self::Store(transcripts) => transcripts.erase(target, preview).await?,
        })
    }
}

fn question(target: &Target, preview: &Preview) -> String {
    match target {
        Target::Session(_) => format!("Delete {} for good?", preview.summary()),
        Target::Message(_) | Target::Memory(_) | Target::Title(_) | Target::Text(_) => {
            "Erase this for good?".to_owned()
        }
    }
}
