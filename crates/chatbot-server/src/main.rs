//! The transcript server, as a program of its own.

fn main() -> std::process::ExitCode {
    chatbot_server::run(std::env::args_os().skip(1), &[])
}
