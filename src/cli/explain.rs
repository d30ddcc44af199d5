//! `wavebench explain`: what a finding's code means.

use std::fmt::Write;

use anyhow::{Result, bail};

use super::output::print;
use diagnostic::{Code, closest};
use pipeline::{Status, codes};

#[derive(clap::Args)]
pub struct Args {
    /// The code, such as missing-wait. With none, list them all
    code: Option<String>,
    /// Print every explanation, as the manual's page
    #[arg(long, conflicts_with = "code")]
    markdown: bool,
}

pub fn main(args: Args) -> Result<Status> {
    let text = match &args.code {
        Some(name) => explanation(name)?,
        None if args.markdown => page(),
        None => list(),
    };
    print(&text)?;
    Ok(Status::Ok)
}

fn explanation(name: &str) -> Result<String> {
    if let Some(code) = codes::all().find(|code| code.name.eq_ignore_ascii_case(name)) {
        return Ok(format!("{}: {}\n\n{}\n", code.name, code.summary, code.explanation));
    }
    match closest(name, codes::all().map(|code| code.name)) {
        Some(near) => bail!("no finding has the code `{name}`; did you mean `{near}`?"),
        None => bail!("no finding has the code `{name}`; `wavebench explain` lists them"),
    }
}

fn list() -> String {
    let width = codes::all().map(|code| code.name.len()).max().unwrap_or(0);
    let row = |code: &Code| format!("  {:width$}  {}\n", code.name, code.summary);
    let group = |(title, codes): (_, Vec<Code>)| {
        format!("{title}\n{}", codes.iter().map(row).collect::<String>())
    };
    codes::by_stage().map(group).join("\n")
}

fn page() -> String {
    let mut page = String::from(
        "# Findings\n\n\
         <!-- Written by `wavebench explain --markdown`. -->\n\n\
         Every finding has a stable code. `wavebench explain CODE` prints its entry, and\n\
         [checks.md](checks.md) says how to silence one.\n",
    );
    for (title, codes) in codes::by_stage() {
        let _ = write!(page, "\n## {title}\n");
        for Code { name, summary, explanation } in codes {
            let _ = write!(page, "\n### `{name}`\n\n{summary}\n\n{explanation}\n");
        }
    }
    page
}
