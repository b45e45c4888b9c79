//! The command line. Options such as `-lms` are beyond the usual parsers.

use std::time::Duration;

use crate::query::Query;
use crate::{BAD_ARGUMENT, Failure, OTHER};

pub const HELP: &str = "\
nvidia-smi for anywarp's devices. Without options it prints a summary.

  -L, --list-gpus      List the devices and their UUIDs
  --query-gpu=FIELDS   Print fields such as name, uuid, memory.total and compute_cap
  --format=csv         With ,noheader and ,nounits as wanted
  -i, --id=IDS         Only these devices: indexes, UUIDs or PCI addresses
  -l, --loop=SECONDS   Repeat; -lms and --loop-ms take milliseconds
  --version            Print the versions
";

pub enum Report {
    Summary,
    List,
    Version,
    Help,
    Query(Query),
}

pub struct Request {
    pub report: Report,
    /// With commas between them.
    pub ids: Option<String>,
    pub period: Option<Duration>,
}

impl Request {
    pub fn parse(words: &[String]) -> Result<Request, Failure> {
        let mut request = Request { report: Report::Summary, ids: None, period: None };
        let (mut fields, mut format) = (None, None);
        let mut words = words.iter().map(String::as_str).peekable();
        while let Some(word) = words.next() {
            let (option, attached) =
                word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
            let mut given = || attached.or_else(|| words.next_if(|next| !next.starts_with('-')));
            let bad =
                || Failure(format!("ERROR: Option {option} needs a valid value."), BAD_ARGUMENT);
            let count = |text: &str| text.parse().ok().filter(|&count| count > 0).ok_or_else(bad);
            match option {
                "-L" | "--list-gpus" => request.report = Report::List,
                "--version" => request.report = Report::Version,
                "-h" | "--help" => request.report = Report::Help,
                "--query-gpu" => fields = Some(given().ok_or_else(bad)?),
                "--format" => format = Some(given().ok_or_else(bad)?),
                "-i" | "--id" => request.ids = Some(given().ok_or_else(bad)?.into()),
                "-l" | "--loop" => {
                    request.period = Some(Duration::from_secs(count(given().unwrap_or("5"))?));
                }
                "-lms" | "--loop-ms" => {
                    request.period = Some(Duration::from_millis(count(given().unwrap_or(""))?));
                }
                _ => return Err(unknown(word)),
            }
        }
        match (fields, format) {
            (Some(fields), _) => request.report = Report::Query(Query::new(fields, format)?),
            (None, Some(format)) => return Err(unknown(&format!("--format={format}"))),
            (None, None) => {}
        }
        Ok(request)
    }
}

fn unknown(word: &str) -> Failure {
    Failure(format!("ERROR: Option {word} is not recognized. Please run 'nvidia-smi -h'.\n"), OTHER)
}
