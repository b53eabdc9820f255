//! From the command line to what it asks for.

use super::args::Cli;
use clap::{CommandFactory, FromArgMatches, Parser};

/// These came after the first release, in which words that start with them were a prompt.
const LATER_SUBCOMMANDS: [&str; 1] = ["memory"];

/// Words that do not parse as a later subcommand, such as "memory loss is scary", are a prompt.
pub(super) fn parse() -> Cli {
    match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) if error.use_stderr() => parse_as_prompt().unwrap_or_else(|| error.exit()),
        Err(help) => help.exit(),
    }
}

fn parse_as_prompt() -> Option<Cli> {
    let mut command = Cli::command();
    for name in LATER_SUBCOMMANDS {
        // clap cannot remove a subcommand, but no argument can hold a NUL.
        command = command.mut_subcommand(name, |subcommand| subcommand.name("\0"));
    }
    Cli::from_arg_matches(&command.try_get_matches().ok()?).ok()
}
