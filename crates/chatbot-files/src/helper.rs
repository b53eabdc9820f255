//! The process in which libraries parse a file. It gets the kind as its argument and the file on
//! stdin, and the last line of its output is its answer, as JSON.

use crate::{content::Content, kind::Kind, parse::parse};
use std::{
    io::{self, Read, Write},
    process::{Command, ExitCode, Stdio},
    thread,
    time::Duration,
};

const TIME_LIMIT: Duration = Duration::from_secs(60);
#[cfg(unix)]
const MEMORY_BYTES: nix::sys::resource::rlim_t = 1 << 30;
const GAVE_UP: &str = "it is damaged, or reading it takes more than the limits of 1 GiB and 60 seconds; \
    save it anew, or split it";

pub(crate) fn read_in_helper(flag: &str, kind: Kind, bytes: &[u8]) -> Result<Content, String> {
    let output = output_of_helper(flag, kind, bytes)
        .map_err(|error| format!("the process that reads it could not be run: {error}"))?;
    let answer = output.rsplit(|byte| *byte == b'\n').next().unwrap_or_default();
    serde_json::from_slice(answer).unwrap_or_else(|_| Err(GAVE_UP.to_owned()))
}

fn output_of_helper(flag: &str, kind: Kind, bytes: &[u8]) -> io::Result<Vec<u8>> {
    let mut command = Command::new(std::env::current_exe()?);
    command.arg(flag).arg(serde_json::to_string(&kind)?);
    let mut helper =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    if let Some(mut input) = helper.stdin.take() {
        // If it has died, its output shows that.
        let _ = input.write_all(bytes);
    }
    Ok(helper.wait_with_output()?.stdout)
}

/// The whole of the helper process. `argument` is the one after the flag.
pub fn run_helper(argument: &str) -> ExitCode {
    limit_this_process();
    let mut bytes = Vec::new();
    let (Ok(kind), Ok(_)) = (serde_json::from_str(argument), io::stdin().read_to_end(&mut bytes))
    else {
        return ExitCode::FAILURE;
    };
    let answer = serde_json::json!(parse(kind, &bytes, 0));
    match io::stdout().write_all(format!("\n{answer}").as_bytes()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(_) => ExitCode::FAILURE,
    }
}

fn limit_this_process() {
    #[cfg(unix)]
    {
        use nix::sys::resource::{Resource, setrlimit};
        // These fail only where a lower limit is in force.
        let _ = setrlimit(Resource::RLIMIT_DATA, MEMORY_BYTES, MEMORY_BYTES);
        let _ = setrlimit(Resource::RLIMIT_CORE, 0, 0);
    }
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        std::process::exit(1);
    });
}
