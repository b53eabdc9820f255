//! Projects as lines of text.

use super::{output::Screen, spans::Style};
use chatbot_engine::Transcripts;
use indicatif::HumanBytes;
use session_core::{
    project::{ListedProject, Project},
    text,
};

const NO_PROJECTS: &str = "There are no projects yet. `chatbot-client project add NAME` makes one.";
const NAME_CHARS: usize = 500;

/// For after a move.
pub fn now_in(project: &Project) -> String {
    format!(
        "The chat is now in {}, with any branches and memories that were made from it.",
        name_of(project)
    )
}

pub fn name_of(project: &Project) -> String {
    if project.is_none() {
        "no project".to_owned()
    } else {
        text::one_line(&project.name, NAME_CHARS)
    }
}

impl Screen {
    pub fn list_projects(&self, projects: &[ListedProject]) {
        if projects.is_empty() {
            self.notice(NO_PROJECTS);
        }
        for ListedProject { name, chats, .. } in projects {
            let count = format!("  ({chats} {})", if *chats == 1 { "chat" } else { "chats" });
            self.print(&[(&text::one_line(name, NAME_CHARS), Style::PLAIN), (&count, Style::DIM)]);
        }
    }

    pub fn show_project(&self, project: &Project, transcripts: &Transcripts) {
        let row = |label: &str, value: &str| {
            self.print(&[(&format!("{label:<14}"), Style::DIM), (value, Style::PLAIN)])
        };
        row("project", &name_of(project));
        row("instructions", project.instructions.as_deref().unwrap_or("none"));
        match (&project.model, &project.endpoint) {
            (Some(model), Some(address)) => row("model", &format!("{model} at {address}")),
            (model, _) => row("model", model.as_deref().unwrap_or("any")),
        }
        row(
            "memories",
            if project.personal { "its own, and those in no project" } else { "its own" },
        );
        if let Some(learn) = project.learn {
            row("learn", learn.as_str());
        }
        if let Some(is_on) = project.web {
            row("web search", if is_on { "on" } else { "off" });
        }
        if project.me {
            row("end user", "you, so the API uses your own memory for this name");
        }
        for file in &project.files {
            let path = transcripts
                .path_of(file)
                .map(|path| format!(", kept current from {}", path.display()));
            row(
                "file",
                &format!("{} ({}{})", file.name, HumanBytes(file.bytes), path.unwrap_or_default()),
            );
        }
    }
}
