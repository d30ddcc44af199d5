//! `wavebench completions` and `wavebench man`, both made from the definition of the commands.

use std::io::{self, Write};

use anyhow::Result;
use clap::CommandFactory;
use clap_complete::Shell;
use clap_mangen::Man;

use super::Cli;
use pipeline::Status;

pub fn completions(shell: Shell) -> Result<Status> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "wavebench", &mut script);
    io::stdout().write_all(&script)?;
    Ok(Status::Ok)
}

/// One page: the workbench's own flags, then a section for each command.
pub fn man_page() -> Result<Status> {
    let mut root = Cli::command().disable_help_subcommand(true);
    root.build();
    let out = &mut io::stdout().lock();
    let page = Man::new(root.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    for command in root.get_subcommands().filter(|command| !command.is_hide_set()) {
        let page = Man::new(command.clone());
        let mut section = Vec::new();
        page.render_synopsis_section(&mut section)?;
        page.render_description_section(&mut section)?;
        page.render_options_section(&mut section)?;
        let body = String::from_utf8_lossy(&section).replace("\n.SH ", "\n.SS ");
        write!(out, ".SH \"WAVEBENCH {}\"\n{body}", command.get_name().to_uppercase())?;
    }
    page.render_extra_section(out)?;
    Ok(Status::Ok)
}
