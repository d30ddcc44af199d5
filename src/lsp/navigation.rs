//! Labels, macros and symbols: where each is defined and used, renaming one, and a file's outline.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use lsp_types::{
    DocumentSymbol, Location, Range, ReferenceParams, RenameParams, SymbolKind,
    TextDocumentPositionParams, TextEdit, Uri, WorkspaceEdit,
};

use super::kernel::Kernel;
use super::workspace::{Cursor, Places, Workspace};
use base::files::Snapshot;
use code_object::SourceFile;
use diagnostic::{Diagnostic, Span};
use pipeline::{Report, Stage};
use toolchain::{Mention, NameKind, is_name_char, mentions};

/// A kernel's files as they stand, whether or not they build.
fn files(workspace: &Workspace, kernel: &Kernel) -> Vec<Arc<SourceFile>> {
    let job = kernel.request(workspace.snapshot(), Stage::Check).job_with_launch_file();
    let mut files = toolchain::source_files(&job);
    // Only a build follows `#include`.
    let built = kernel.built.iter().flat_map(|it| &it.program).flat_map(|it| &it.source.files);
    let others: Vec<_> = built.filter(|it| files.iter().all(|file| file.path != it.path)).collect();
    let mut places = workspace.places();
    files.extend(others.into_iter().filter_map(|it| Some(places.file(&it.path)?.1)));
    files
}

/// Every mention of every name in a kernel.
pub fn all_mentions(workspace: &Workspace, kernel: &Kernel) -> Vec<Mention> {
    mentions(&files(workspace, kernel))
}

fn bytes_of(mention: &Mention, line: &str) -> std::ops::Range<usize> {
    let start = mention.span.bytes_in(line).start;
    start..line.floor_char_boundary(start + mention.name.len())
}

fn place_of(mention: &Mention, places: &mut Places) -> Option<Location> {
    places.part_of(&mention.span, |line| bytes_of(mention, line))
}

/// The mention that the cursor is on or just after, and then every mention of the same thing.
pub fn under(workspace: &Workspace, cursor: &Cursor) -> Option<(Mention, Vec<Mention>)> {
    let mut all = all_mentions(workspace, cursor.kernel);
    let is_here = |it: &&Mention| {
        let is_on_line = it.span.file == cursor.line.file && it.span.line == cursor.line.line;
        let bytes = bytes_of(it, cursor.text());
        is_on_line && (bytes.start..=bytes.end).contains(&cursor.byte)
    };
    let here = all.iter().find(is_here)?.clone();
    all.retain(|it| it.is_same(&here));
    Some((here, all))
}

fn places_of(
    workspace: &Workspace,
    at: &TextDocumentPositionParams,
    wanted: impl Fn(&Mention) -> bool,
) -> Option<Vec<Location>> {
    let (_, all) = under(workspace, &workspace.cursor(at)?)?;
    let mut places = workspace.places();
    Some(all.iter().filter(|it| wanted(it)).filter_map(|it| place_of(it, &mut places)).collect())
}

/// On an `.include`, the file that it names.
pub fn definitions(
    workspace: &Workspace,
    at: &TextDocumentPositionParams,
) -> Option<Vec<Location>> {
    places_of(workspace, at, |it| it.is_definition).or_else(|| {
        let cursor = workspace.cursor(at)?;
        let name = cursor.text().split_once("include")?.1.split('"').nth(1)?;
        let name = name.trim_start_matches(['.', '/']);
        let file =
            files(workspace, cursor.kernel).into_iter().find(|file| file.path.ends_with(name))?;
        Some(vec![workspace.places().part_of(&Span::file(file.path.clone()), |_| 0..0)?])
    })
}

pub fn references(workspace: &Workspace, params: &ReferenceParams) -> Option<Vec<Location>> {
    places_of(workspace, &params.text_document_position, |it| {
        params.context.include_declaration || !it.is_definition
    })
}

/// What a rename would change under the cursor.
pub fn name_at(workspace: &Workspace, at: &TextDocumentPositionParams) -> Option<Range> {
    let (here, _) = under(workspace, &workspace.cursor(at)?)?;
    Some(place_of(&here, &mut workspace.places())?.range)
}

/// It is refused unless the kernel then builds to the same code, as a macro may put a name together.
pub fn rename(workspace: &Workspace, params: &RenameParams) -> Result<WorkspaceEdit> {
    let new = params.new_name.trim();
    let cursor = workspace.cursor(&params.text_document_position);
    let found = cursor.as_ref().and_then(|cursor| Some((cursor.kernel, under(workspace, cursor)?)));
    let (kernel, (here, all)) = found.context("there is no label, macro or symbol here")?;
    let is_name = new.starts_with(|c: char| !c.is_ascii_digit())
        && new.chars().all(|c| is_name_char(c) && c != '@');
    ensure!(is_name, "`{new}` cannot be a name");
    let renamed = Mention { name: new.into(), ..here };
    ensure!(
        !all_mentions(workspace, kernel).iter().any(|it| it.is_same(&renamed)),
        "`{new}` is taken"
    );

    let mut places = workspace.places();
    let mut edits: Vec<(Uri, Vec<TextEdit>)> = Vec::new();
    let mut texts = BTreeMap::new();
    for mentions in all.chunk_by(|a, b| a.span.file == b.span.file) {
        let (uri, file) = places.file(&mentions[0].span.file).context("a file cannot be read")?;
        let mut lines: Vec<String> = file.text().split_inclusive('\n').map(String::from).collect();
        for mention in mentions.iter().rev() {
            let line =
                lines.get_mut(mention.span.line as usize - 1).context("a file has changed")?;
            line.replace_range(bytes_of(mention, line), new);
        }
        let ranges = mentions.iter().filter_map(|it| place_of(it, &mut places));
        edits.push((uri, ranges.map(|it| TextEdit::new(it.range, new.into())).collect()));
        texts.insert(file.path.clone(), lines.concat());
    }
    let open = workspace.documents.iter().map(|(path, it)| (path.as_path(), it.text.as_str()));
    let snapshot = Snapshot::with_unsaved(
        open.chain(texts.iter().map(|(path, text)| (&**path, text.as_str()))),
    );
    ensure_same_code(&kernel.report, &pipeline::run(&kernel.request(snapshot, Stage::Build)))?;
    Ok(WorkspaceEdit::new(edits.into_iter().collect()))
}

fn ensure_same_code(before: &Report, after: &Report) -> Result<()> {
    let Some(old) = &before.program else { return Ok(()) };
    let error = after.diagnostics.iter().find(|it| it.is_error());
    let reason = error.map_or(String::new(), |Diagnostic { message, .. }| format!(": {message}"));
    let new = after
        .program
        .as_ref()
        .with_context(|| format!("the kernel would no longer build{reason}"))?;
    let is_same = old
        .code
        .iter()
        .map(|it| &it.instruction.words)
        .eq(new.code.iter().map(|it| &it.instruction.words));
    ensure!(is_same, "the kernel would build to other code");
    Ok(())
}

/// Each name's first definition. A kernel holds the labels that follow it.
pub fn outline(workspace: &Workspace, uri: &Uri) -> Option<Vec<DocumentSymbol>> {
    let (kernel, file) = workspace.find(uri)?;
    let mut places = workspace.places();
    let mut seen = std::collections::HashSet::new();
    let mut symbols: Vec<DocumentSymbol> = Vec::new();
    let mut open_kernel = None;
    for mention in all_mentions(workspace, kernel) {
        if !mention.is_definition
            || mention.span.file != file.path
            || !seen.insert(mention.name.clone())
        {
            continue;
        }
        let range = place_of(&mention, &mut places)?.range;
        let kind = match mention.kind {
            NameKind::Kernel => SymbolKind::FUNCTION,
            NameKind::Label => SymbolKind::KEY,
            NameKind::Symbol => SymbolKind::CONSTANT,
            NameKind::Macro => SymbolKind::METHOD,
        };
        #[allow(deprecated)]
        let symbol = DocumentSymbol {
            name: mention.name,
            detail: None,
            kind,
            tags: None,
            deprecated: None,
            range,
            selection_range: range,
            children: None,
        };
        match open_kernel
            .and_then(|index| symbols.get_mut(index))
            .filter(|_| mention.kind == NameKind::Label)
        {
            Some(DocumentSymbol { range: around, children, .. }) => {
                around.end = range.end;
                children.get_or_insert_default().push(symbol);
            }
            None => {
                open_kernel =
                    (mention.kind == NameKind::Kernel).then_some(symbols.len()).or(open_kernel);
                symbols.push(symbol);
            }
        }
    }
    Some(symbols)
}
