//! One chat's tools. The same list offers them and dispatches them, so what was not offered
//! cannot be called.

use super::{
    own::{self, OwnTool},
    schema,
};
use crate::config::Agent;
use chatbot_models::ToolSpec;
use session_core::{SessionId, text};

/// Providers refuse more.
const MOST_TOOLS: usize = 128;
const DESCRIPTION_BYTES: usize = 16 * 1024;
const HASH_CHARS: usize = 8;

/// What a call to a tool does.
#[derive(Clone, Debug)]
pub enum ToolTarget {
    Own(OwnTool),
    /// Hands a task to the agent of that name.
    Delegate(String),
    Server(mcp_manager::Tool),
    /// The program that holds the chat runs it.
    Program,
}

struct Registered {
    spec: ToolSpec,
    target: ToolTarget,
}

#[derive(Default)]
pub struct ToolRegistry {
    tools: Vec<Registered>,
    /// How many tools there was no room for.
    pub left_out: usize,
    /// The names of those whose descriptions were cut.
    pub cut_short: Vec<String>,
}

impl ToolRegistry {
    /// `spec_of` gives none for a tool that is not offered.
    pub fn add_own_tools(
        &mut self,
        tools: &[OwnTool],
        spec_of: impl Fn(OwnTool) -> Option<ToolSpec>,
    ) {
        for &tool in tools {
            if let Some(spec) = spec_of(tool)
                && self.find(&spec.name).is_none()
            {
                self.add(spec, ToolTarget::Own(tool));
            }
        }
    }

    pub fn add_program_tools(&mut self, tools: &[ToolSpec]) {
        for spec in tools {
            self.add(spec.clone(), ToolTarget::Program);
        }
    }

    pub fn add_delegate(&mut self, agent: &Agent) {
        self.add(own::delegate_spec(agent), ToolTarget::Delegate(agent.name.clone()));
    }

    pub fn add_server_tools(&mut self, mut tools: Vec<mcp_manager::Tool>) {
        // A name that is legal as it stands must not be taken by another that had to be changed.
        tools.sort_by_cached_key(|tool| !is_legal(&full_name(tool)));
        for tool in tools {
            let parameters = schema::acceptable(tool.input_schema().clone());
            let spec = ToolSpec::new(&full_name(&tool), tool.description(), parameters);
            self.add(spec, ToolTarget::Server(tool));
        }
    }

    fn add(&mut self, mut spec: ToolSpec, target: ToolTarget) {
        if self.tools.len() == MOST_TOOLS {
            self.left_out += 1;
            return;
        }
        let wanted = spec.name.clone();
        while self.find(&spec.name).is_some() {
            spec.name = distinct_name(&wanted, &format!("{}{target:?}", spec.name));
        }
        if spec.description.len() > DESCRIPTION_BYTES {
            spec.description =
                format!("{} [cut]", text::head(&spec.description, DESCRIPTION_BYTES));
            self.cut_short.push(spec.name.clone());
        }
        self.tools.push(Registered { spec, target });
    }

    pub fn find(&self, name: &str) -> Option<&ToolTarget> {
        let tool = self.tools.iter().find(|tool| tool.spec.name == name)?;
        Some(&tool.target)
    }

    pub fn specs(&self) -> impl Iterator<Item = &ToolSpec> {
        self.tools.iter().map(|tool| &tool.spec)
    }

    /// Keeps the first tools whose sizes add up to no more than `room`, and all of a program's.
    pub fn keep_within(&mut self, room: usize, size_of: fn(&ToolSpec) -> usize) {
        let mut kept = 0;
        let mut taken = 0;
        for Registered { spec, target } in &self.tools {
            taken += size_of(spec);
            if taken > room && !matches!(target, ToolTarget::Program) {
                break;
            }
            kept += 1;
        }
        self.left_out += self.tools.len() - kept;
        self.tools.truncate(kept);
    }
}

fn full_name(tool: &mcp_manager::Tool) -> String {
    format!("{}__{}", tool.server(), tool.name())
}

fn is_legal(name: &str) -> bool {
    ToolSpec::legal_name(name) == name
}

/// A name like `legal_name` that differs for each `origin`, and is the same on every run.
fn distinct_name(legal_name: &str, origin: &str) -> String {
    let start = text::head(legal_name, ToolSpec::NAME_BYTES - HASH_CHARS - 1);
    let hash = SessionId::derived_from(origin).to_string();
    format!("{start}_{}", &hash[..HASH_CHARS])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_and_odd_names_become_legal_and_distinct() {
        let mut registry = ToolRegistry::default();
        for name in ["é.".repeat(50), ".é".repeat(50)] {
            registry.add_delegate(&Agent { name, ..Agent::default() });
        }

        let names: Vec<&str> = registry.specs().map(|spec| spec.name.as_str()).collect();
        assert_eq!(names[0], "_".repeat(64));
        assert_ne!(names[1], names[0]);
        assert_eq!(names[1].len(), 64);
        assert!(is_legal(names[1]));
    }
}
