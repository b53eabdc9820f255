//! `project` and its subcommands.

use super::{
    app::App,
    project_args::{ProjectCommand, ProjectSetting},
    status::Status,
};
use crate::{
    attaching,
    erasing::{Consent, Eraser},
    misuse::Misuse,
    screen::projects::now_in,
};
use anyhow::Result;
use chatbot_engine::{Engine, EngineOptions, Settings, Transcripts};
use session_core::{erasure::Target, project::Project, tools::SaveProject};

struct Subcommands<'a> {
    app: &'a App,
    engine: Engine,
    transcripts: Transcripts,
}

pub(super) async fn run(
    app: &App,
    settings: Settings,
    command: Option<ProjectCommand>,
) -> Result<Status> {
    let transcripts = app.connect_transcripts(&settings)?;
    let mut config = app.load_config(&settings)?;
    // The engine only says at which address a model is.
    config.servers.clear();
    let subcommands = Subcommands {
        app,
        engine: Engine::new(settings, config, EngineOptions::default()),
        transcripts,
    };
    let executing = subcommands.execute(command.unwrap_or(ProjectCommand::List));
    let outcome = app.signals.shutdown.run_until_cancelled(executing).await;
    subcommands.transcripts.close().await;
    outcome.unwrap_or(Ok(Status::Interrupted))
}

impl Subcommands<'_> {
    async fn execute(&self, command: ProjectCommand) -> Result<Status> {
        let Self { app, transcripts, .. } = self;
        match command {
            ProjectCommand::List if app.common.json => {
                app.screen.print_json(&transcripts.projects().await?)
            }
            ProjectCommand::List => app.screen.list_projects(&transcripts.projects().await?),
            ProjectCommand::Add { name, instructions, model, personal } => {
                let new = SaveProject::new(transcripts.project_typed(&name).await?);
                self.save(SaveProject {
                    create: true,
                    instructions,
                    model,
                    personal: personal.then_some(true),
                    ..new
                })
                .await?;
            }
            ProjectCommand::Show { name } => self.show(&self.find(&name).await?),
            ProjectCommand::Set { name, setting, value } => {
                let mut change = SaveProject::new(transcripts.project_typed(&name).await?);
                match setting {
                    ProjectSetting::Instructions => change.instructions = Some(value),
                    ProjectSetting::Model => change.model = Some(value),
                    ProjectSetting::Personal => change.personal = Some(parse_switch(&value)?),
                    ProjectSetting::Me => change.me = Some(parse_switch(&value)?),
                    ProjectSetting::Web if value.is_empty() => change.web = Some("none".to_owned()),
                    ProjectSetting::Web => change.web = Some(parse_switch(&value)?.to_string()),
                    ProjectSetting::Learn => {
                        change.learn =
                            Some(if value.is_empty() { "none".to_owned() } else { value })
                    }
                }
                self.save(change).await?;
            }
            ProjectCommand::Rename { old, new } => {
                self.save(SaveProject {
                    name: Some(new),
                    ..SaveProject::new(transcripts.project_typed(&old).await?)
                })
                .await?;
            }
            ProjectCommand::Delete { name } => return self.delete(&name).await,
            ProjectCommand::Attach { name, paths } => {
                let project = transcripts.project_typed(&name).await?;
                for path in paths {
                    let (file, warnings) =
                        transcripts.attach_path(&project, &path, &attaching::reader()).await?;
                    warnings.iter().for_each(|warning| app.screen.warn(warning));
                    app.screen
                        .notice(&format!("Attached {file}. It is read again when it changes."));
                }
            }
            ProjectCommand::Detach { name, file } => {
                let file = transcripts.standing_file(&self.find(&name).await?, &file)?.id;
                let consent = if app.common.yes { Consent::Given } else { Consent::Implied };
                Eraser::Store(transcripts)
                    .run(&app.screen, &Target::Session(file), consent)
                    .await?;
            }
            ProjectCommand::Move { session, name } => {
                let (chat, project) =
                    (transcripts.find(&session).await?, transcripts.project_typed(&name).await?);
                app.screen.notice(&now_in(&transcripts.move_chat(chat, &project).await?.project));
            }
        }
        Ok(Status::Done)
    }

    async fn find(&self, typed: &str) -> Result<Project> {
        Ok(self.transcripts.project(Some(&self.transcripts.project_typed(typed).await?)).await?)
    }

    async fn save(&self, change: SaveProject) -> Result<()> {
        let project = self.engine.save_project(&self.transcripts, change).await?;
        if self.app.common.json || !self.app.common.quiet {
            self.show(&project);
        }
        Ok(())
    }

    fn show(&self, project: &Project) {
        if self.app.common.json {
            self.app.screen.print_json(project);
        } else {
            self.app.screen.show_project(project, &self.transcripts);
        }
    }

    /// A project's name does not tell how much is in it, so nothing goes without a yes.
    async fn delete(&self, name: &str) -> Result<Status> {
        let Some(session) = self.find(name).await?.id.session() else {
            return Err(
                Misuse::new("\"none\" is no project; `chatbot-client project` lists them").into()
            );
        };
        let consent = if self.app.common.yes { Consent::Given } else { Consent::Needed };
        let mut eraser = Eraser::Store(&self.transcripts);
        let is_deleted = eraser.run(&self.app.screen, &Target::Session(session), consent).await?;
        Ok(if is_deleted { Status::Done } else { Status::Failed })
    }
}

fn parse_switch(value: &str) -> Result<bool, Misuse> {
    match value.to_lowercase().as_str() {
        "true" | "yes" | "on" => Ok(true),
        "false" | "no" | "off" => Ok(false),
        _ => Err(Misuse::new("that setting is true or false")),
    }
}
