//! No files import each other in a circle, but for a type beside its own methods.
//!
//! The compiler holds the crates apart. This does the same for the files inside each.

use std::collections::{BTreeMap, BTreeSet};

use crate::structure::product_code;

/// A crate's folder, and then the path of a module in it.
type Module = Vec<String>;

/// What one file says of the others.
#[derive(Default)]
struct File {
    /// Every path that it imports, as a re-export or not.
    imports: Vec<Vec<String>>,
    /// The paths that its own code relies on.
    uses: Vec<Vec<String>>,
    types: Vec<String>,
    /// The types that it gives methods to.
    extends: Vec<String>,
}

fn module_of(path: &str) -> Module {
    let (root, inside) = path.split_once("/src/").or(path.split_once('/')).unwrap();
    let names = inside.trim_end_matches(".rs").split('/');
    let names = names.filter(|name| !["mod", "lib"].contains(name));
    [root].into_iter().chain(names).map(String::from).collect()
}

/// The paths of `a::{b, c::{self, d as e}}`.
fn expand(tree: &str) -> Vec<Vec<String>> {
    let mut paths = Vec::new();
    let mut path: Vec<String> = Vec::new();
    let mut group_starts = vec![0];
    for piece in format!("{tree},").split_inclusive(['{', '}', ',']) {
        let (names, end) = piece.split_at(piece.len() - 1);
        let names = names.split_whitespace().next().unwrap_or_default();
        path.extend(names.split("::").filter(|it| !["", "self"].contains(it)).map(String::from));
        if end == "{" {
            group_starts.push(path.len());
            continue;
        }
        paths.extend((!names.is_empty()).then(|| path.clone()));
        if end == "}" {
            group_starts.pop();
        }
        path.truncate(*group_starts.last().unwrap());
    }
    paths
}

fn read(text: &str) -> File {
    let mut file = File::default();
    let mut exports = Vec::new();
    let mut code = String::new();
    let mut lines = text.lines().map(|line| line.split("//").next().unwrap());
    while let Some(line) = lines.next() {
        let is_public = line.starts_with("pub");
        let item = if is_public { line.split_once(' ').unwrap().1 } else { line };
        let name = |rest: &str| rest.split(|c: char| !c.is_alphanumeric()).next().map(String::from);
        if let Some(tree) = item.trim_start().strip_prefix("use ") {
            let mut tree = tree.to_owned();
            while !tree.contains(';') {
                tree += lines.next().unwrap();
            }
            let paths = expand(tree.split(';').next().unwrap());
            file.imports.extend(paths.clone());
            if is_public { &mut exports } else { &mut file.uses }.extend(paths);
        } else if !item.starts_with("mod ") {
            file.types
                .extend(item.strip_prefix("struct ").or(item.strip_prefix("enum ")).and_then(name));
            if line.starts_with("impl") && !line.contains(" for ") {
                file.extends.extend(
                    line.split(' ').rfind(|it| it.starts_with(char::is_uppercase)).and_then(name),
                );
            }
            code.extend([line, "\n"]);
        }
    }
    let words: BTreeSet<&str> = code.split(|c: char| !c.is_alphanumeric() && c != '_').collect();
    file.uses.extend(exports.into_iter().filter(|path| words.contains(&**path.last().unwrap())));
    let paths = code.split(|c: char| !c.is_alphanumeric() && c != '_' && c != ':');
    file.uses.extend(paths.filter(|it| it.trim_matches(':').contains("::")).flat_map(expand));
    file
}

/// The file that defines what `path` names in the module `from`, unless another crate does.
fn resolve(files: &BTreeMap<Module, File>, from: &Module, path: &[String]) -> Option<Module> {
    let mut module = from.clone();
    for (index, name) in path.iter().enumerate() {
        let child = [&module[..], &path[index..=index]].concat();
        match name.as_str() {
            "crate" => module.truncate(1),
            "super" => _ = module.pop(),
            _ if files.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            _ => {
                let mut imports = files.get(&module)?.imports.iter();
                let Some(import) = imports.find(|it| it.last() == Some(name)) else { break };
                return resolve(files, &module, &[import, &path[index + 1..]].concat());
            }
        }
    }
    Some(module)
}

/// The files that are on a circle, or between two.
fn in_circles(sources: &[(String, String)]) -> Vec<String> {
    let files: BTreeMap<Module, File> =
        sources.iter().map(|(path, text)| (module_of(path), read(text))).collect();
    let mut edges = BTreeSet::new();
    for (from, file) in &files {
        let holds_own_methods =
            |other: &File| other.extends.iter().any(|it| file.types.contains(it));
        let used = file.uses.iter().filter_map(|path| resolve(&files, from, path));
        let used =
            used.filter(|to| to != from && files.get(to).is_some_and(|it| !holds_own_methods(it)));
        edges.extend(used.map(|to| (from.clone(), to)));
    }
    // An edge on a circle has one before it and one after it. Drop the others until none is left.
    loop {
        let (starts, ends): (BTreeSet<Module>, BTreeSet<Module>) = edges.iter().cloned().unzip();
        let before = edges.len();
        edges.retain(|(from, to)| ends.contains(from) && starts.contains(to));
        if edges.len() == before {
            return edges
                .iter()
                .map(|(from, to)| format!("{} -> {}", from.join("/"), to.join("/")))
                .collect();
        }
    }
}

#[test]
fn no_files_import_each_other() {
    let mut sources = product_code("src");
    sources.retain(|(path, _)| path != "src/main.rs");
    let edges = in_circles(&sources);
    assert!(edges.is_empty(), "{edges:#?}");
}

#[test]
fn a_circle_is_seen_through_a_re_export_and_methods_are_none() {
    let circles = |b: &str| {
        let sources = [
            ("src/x/src/lib.rs", "mod a;\nmod b;\npub use a::{A, Other};"),
            ("src/x/src/a.rs", "use super::b::{\n    self,\n};\npub struct A;"),
            ("src/x/src/b.rs", b),
        ];
        in_circles(&sources.map(|(path, text)| (path.into(), text.into())))
    };
    assert_eq!(circles("fn f(a: crate::A) {}"), ["src/x/a -> src/x/b", "src/x/b -> src/x/a"]);
    assert!(circles("use super::A;\nimpl A {\n}").is_empty());
}
