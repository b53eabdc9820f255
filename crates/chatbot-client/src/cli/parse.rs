//! From the command line to what it asks for.

use super::args::{Cli, Command, ServeArgs};
use clap::{CommandFactory, FromArgMatches, Parser, error::ErrorKind};

/// After a subcommand, and with at most one more word, these are a mistaken command.
const COMMAND_VERBS: [&str; 22] = [
    "add",
    "clear",
    "del",
    "delete",
    "drop",
    "edit",
    "embeddings",
    "erase",
    "export",
    "forget",
    "get",
    "import",
    "list",
    "ls",
    "purge",
    "remove",
    "reset",
    "rm",
    "set",
    "show",
    "unset",
    "wipe",
];
const HOOK_WORDS: [&str; 2] = ["hook", "prompt"];

/// Words that do not parse as a subcommand, such as "memory loss is scary", are a prompt.
pub(super) fn parse() -> Cli {
    match Cli::try_parse() {
        Ok(cli) => with_leading_flags(cli),
        Err(error) if error.use_stderr() => {
            let as_prompt = parse_as_prompt();
            if is_meant_as_hook(as_prompt.as_ref()) {
                // Exit status 2 would erase the prompt of the host's user.
                let _ = error.print();
                std::process::exit(0);
            }
            as_prompt
                .filter(|cli| !is_mistaken_command(&cli.chat.prompt, &error))
                .unwrap_or_else(|| error.exit())
        }
        Err(help) => help.exit(),
    }
}

/// Whether words that begin with a subcommand, and are not one, were meant as one all the same.
fn is_mistaken_command(words: &[String], error: &clap::Error) -> bool {
    let [first, second, more @ ..] = words else { return true };
    if first == "help" {
        return false;
    }
    let command = Cli::command();
    let Some(subcommand) = command.find_subcommand(first) else { return true };
    let mut actions = subcommand.get_subcommands();
    let names_action = actions.any(|it| strsim::damerau_levenshtein(it.get_name(), second) <= 1);
    let is_command_word = names_action
        || COMMAND_VERBS.contains(&second.as_str())
        || error.kind() == ErrorKind::InvalidValue
        || is_argument(second);

    error.kind() == ErrorKind::MissingRequiredArgument
        || (names_action && subcommand.is_subcommand_required_set())
        || (names_action && error.kind() == ErrorKind::InvalidValue && more.len() <= 3)
        || (names_action && more.iter().any(|word| is_argument(word)))
        || (is_command_word && more.len() <= 1)
        || words[1..].iter().all(|word| is_argument(word))
}

/// An id, a number, a path or a URL, and not a word of a sentence.
fn is_argument(word: &str) -> bool {
    let word = word.trim_end_matches(['.', ':']);
    !word.contains(' ') && word.contains(|c: char| c.is_ascii_digit() || "./\\:=".contains(c))
}

fn is_meant_as_hook(as_prompt: Option<&Cli>) -> bool {
    if let Some(cli) = as_prompt {
        return cli.chat.prompt.iter().take(HOOK_WORDS.len()).eq(HOOK_WORDS);
    }
    let words: Vec<_> = std::env::args_os().skip(1).collect();
    words.windows(2).any(|pair| pair == HOOK_WORDS)
        || words.first().is_some_and(|first| first == HOOK_WORDS[0])
}

fn parse_as_prompt() -> Option<Cli> {
    // clap cannot remove a subcommand, but no argument can hold a NUL.
    let command = Cli::command().mut_subcommands(|subcommand| {
        let unreachable: &str = format!("\0{}", subcommand.get_name()).leak();
        subcommand.name(unreachable)
    });
    Cli::from_arg_matches(&command.try_get_matches().ok()?).ok()
}

/// `-m NAME config` means what `config -m NAME` does.
fn with_leading_flags(mut cli: Cli) -> Cli {
    if !matches!(cli.command, Some(Command::Config { .. } | Command::Models(_) | Command::Serve(_)))
    {
        return cli;
    }
    let Ok(matches) = Cli::command().try_get_matches() else {
        return cli;
    };
    let leading = &mut cli.chat.choices;
    match (&mut cli.command, matches.subcommand()) {
        (
            Some(Command::Config { choices, .. } | Command::Serve(ServeArgs { choices, .. })),
            Some((_, own)),
        ) => {
            let _ = leading.update_from_arg_matches(own);
            std::mem::swap(choices, leading);
        }
        (Some(Command::Models(model)), Some((_, own))) => {
            let _ = leading.model.update_from_arg_matches(own);
            std::mem::swap(model, &mut leading.model);
        }
        _ => {}
    }
    cli
}
