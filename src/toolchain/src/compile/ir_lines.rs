//! Gives LLVM IR a line table that points at the IR itself.

use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;

use code_object::SourceFile;
use isa::Target;

/// Above any number that a real module gives its metadata.
const UNIT: u32 = 1_000_000_000;

/// The processor that the module's functions name.
pub fn target(text: &str) -> Option<Target> {
    text.split_once("\"target-cpu\"=\"")?.1.split('"').next()?.parse().ok()
}

/// The module with `!dbg` on each instruction and every line where it was. Gives nothing for one
/// that has debug information already.
pub fn with_lines(file: &SourceFile) -> Option<String> {
    if file.text().is_empty() || file.text().contains("!llvm.dbg.cu") {
        return None;
    }
    let source = UNIT + 1;
    let signature = UNIT + 2;
    let version = UNIT + 3;
    let mut text = String::new();
    let mut nodes = String::new();
    let mut function = None;
    let mut open_brackets = 0;
    for (line, code) in (1..).zip(file.lines().map(without_comment)) {
        if let Some(heading) =
            code.strip_suffix('{').filter(|it| it.trim_start().starts_with("define"))
        {
            let node = *function.insert(version + line);
            _ = writeln!(text, "{heading} !dbg !{node} {{");
            _ = writeln!(
                nodes,
                "!{node} = distinct !DISubprogram(name: \"f\", file: !{source}, line: {line}, \
                 scopeLine: {line}, type: !{signature}, spFlags: DISPFlagDefinition, unit: !{UNIT})"
            );
            continue;
        }
        function = function.filter(|_| code.trim() != "}");
        // The cases of a `switch` take several lines, and its place goes after the last.
        open_brackets += code.matches('[').count() as i64 - code.matches(']').count() as i64;
        let is_instruction = !code.is_empty() && !code.ends_with(':') && open_brackets <= 0;
        _ = match function.filter(|_| is_instruction) {
            Some(scope) => {
                writeln!(text, "{code}, !dbg !DILocation(line: {line}, scope: !{scope})")
            }
            None => writeln!(text, "{code}"),
        };
        open_brackets = function.map_or(0, |_| open_brackets.max(0));
    }
    let name: String =
        file.path.as_os_str().as_bytes().iter().map(|byte| format!("\\{byte:02X}")).collect();
    Some(format!(
        "{text}{nodes}!llvm.dbg.cu = !{{!{UNIT}}}\n!llvm.module.flags = !{{!{version}}}\n\
         !{UNIT} = distinct !DICompileUnit(language: DW_LANG_C, file: !{source}, \
         emissionKind: LineTablesOnly)\n\
         !{source} = !DIFile(filename: \"{name}\", directory: \"\")\n\
         !{signature} = !DISubroutineType(types: !{{}})\n\
         !{version} = !{{i32 2, !\"Debug Info Version\", i32 3}}\n"
    ))
}

fn without_comment(line: &str) -> &str {
    let mut quoted = false;
    let opens_comment = |c| {
        quoted ^= c == '"';
        c == ';' && !quoted
    };
    line.split(opens_comment).next().unwrap_or_default().trim_end()
}
