//! Running the user's own editor.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, ensure};

use editor::file_name;

/// Opens a file at a line, counted from 1, in `$VISUAL`, `$EDITOR` or `vi`, and waits.
pub fn edit(path: &Path, line: usize) -> anyhow::Result<()> {
    let chosen = ["VISUAL", "EDITOR"].iter().filter_map(|name| std::env::var(name).ok());
    let editor = chosen.into_iter().find(|text| !text.trim().is_empty()).unwrap_or("vi".into());
    tracing::debug!(editor, path = %path.display(), line, "opening the user's editor");
    let status = command(&editor, &std::path::absolute(path)?, line)?.status();
    let status = status.with_context(|| format!("cannot run `{editor}` (set EDITOR)"))?;
    ensure!(status.success(), "`{editor}` ended with {status}");
    Ok(())
}

/// The variable is split into words as a shell would, but the path never meets a shell.
fn command(editor: &str, path: &Path, line: usize) -> anyhow::Result<Command> {
    let words = shlex::split(editor).unwrap_or_default();
    let (program, arguments) =
        words.split_first().with_context(|| format!("EDITOR has an open quote: {editor}"))?;
    let mut at_line = path.as_os_str().to_owned();
    at_line.push(format!(":{line}"));
    let mut command = Command::new(program);
    command.args(arguments);
    match file_name(Path::new(program)).as_str() {
        "code" | "code-insiders" | "codium" | "cursor" => command.arg("--goto").arg(at_line),
        "hx" | "helix" | "subl" | "zed" => command.arg(at_line),
        _ => command.arg(format!("+{line}")).arg(path),
    };
    Ok(command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_editor_is_told_the_line_its_own_way() {
        let words = |editor| -> Vec<String> {
            let command = command(editor, Path::new("/a b/$k.s"), 7).unwrap();
            let all = [command.get_program()].into_iter().chain(command.get_args());
            all.map(|word| word.to_str().unwrap().to_owned()).collect()
        };
        assert_eq!(words("'/my bin/vim' -n"), ["/my bin/vim", "-n", "+7", "/a b/$k.s"]);
        assert_eq!(words("/bin/code -w"), ["/bin/code", "-w", "--goto", "/a b/$k.s:7"]);
        assert_eq!(words("hx"), ["hx", "/a b/$k.s:7"]);
    }
}
