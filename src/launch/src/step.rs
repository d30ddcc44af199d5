//! One kernel of a launch, with its sizes and its arguments.

use std::collections::HashMap;
use std::path::PathBuf;

use super::argument::Argument;
use super::formula::Formula;
use super::keys;
use super::location::path_in;
use super::mistake::mistake;
use base::yaml::{Fields, Node};
use code_object::{CodeObject, Kernel};
use diagnostic::{Diagnostic, Span, closest, listed};

const MAX_ARGUMENTS: usize = 4096;

/// One entry of `steps`, or the whole of a launch that has none.
#[derive(Clone, Debug)]
pub struct Step {
    pub kernel: Option<String>,
    /// Its kernel's source, if not the one being launched.
    pub file: Option<PathBuf>,
    pub span: Option<Span>,
    pub(super) name: Option<String>,
    pub(super) kernel_span: Option<Span>,
    pub(super) grid: Vec<Formula>,
    pub(super) workgroup: Vec<Formula>,
    pub(super) lds: Option<Formula>,
    pub(super) args: Vec<Argument>,
}

impl Step {
    pub(super) fn read(node: &Node) -> Result<Self, Diagnostic> {
        let fields = keys::STEP.of(node)?;
        let name = fields.optional("name", owned_text)?;
        Ok(Self { name, file: fields.optional("file", path_in)?, ..Self::of(node, &fields)? })
    }

    /// Reads the keys that a step and a launch have in common.
    pub(super) fn of(node: &Node, fields: &Fields) -> Result<Self, Diagnostic> {
        let entries = at_most(fields.items("args"), MAX_ARGUMENTS, "arguments")?.iter().enumerate();
        let args = entries.map(|(index, node)| Argument::read(node, index));
        let args: Vec<Argument> = args.collect::<Result<_, _>>()?;
        refuse_repeats(args.iter(), "arguments")?;
        Ok(Self {
            kernel: fields.optional("kernel", owned_text)?,
            file: None,
            span: Some(node.span.clone()),
            name: None,
            kernel_span: fields.get("kernel").map(|node| node.span.clone()),
            grid: Formula::read_list(fields.require("grid")?, "grid")?,
            workgroup: Formula::read_list(fields.require("workgroup")?, "workgroup")?,
            lds: fields.optional("lds", Formula::read)?,
            args,
        })
    }

    /// The kernel that it names, or the only one. `launch` is its launch's name.
    pub fn kernel_in<'a>(
        &self,
        object: &'a CodeObject,
        launch: &str,
    ) -> Result<&'a Kernel, Diagnostic> {
        let problem = match (&self.kernel, &object.kernels[..]) {
            (None, [only]) => return Ok(only),
            (_, []) => {
                return Err(mistake(self.span.clone(), "the source has no kernel to launch"));
            }
            (None, _) => format!("launch `{launch}` must say which `kernel` it is for"),
            (Some(name), _) => match object.kernels_named(name)[..] {
                [kernel] => return Ok(kernel),
                [] => format!("there is no kernel `{name}`"),
                _ => format!("several kernels are called `{name}`; give its symbol"),
            },
        };
        let names = object.kernels.iter().map(|kernel| kernel.name.as_str());
        let help = match self.kernel.as_ref().and_then(|name| closest(name, names.clone())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => format!("the source has {}", listed(names.take(8).map(|it| format!("`{it}`")))),
        };
        Err(mistake(self.kernel_span.clone().or(self.span.clone()), problem).with_help(help))
    }
}

/// Refuses a name that two of these entries have. `what` is their plural.
pub fn refuse_repeats<'a>(
    entries: impl Iterator<Item = &'a Argument>,
    what: &str,
) -> Result<(), Diagnostic> {
    let mut seen = HashMap::new();
    for entry in entries {
        if let Some(first) = seen.insert(&entry.name, &entry.span) {
            let twice =
                mistake(entry.span.clone(), format!("two {what} are named `{}`", entry.name));
            return Err(twice.with_related(first.clone(), "first here"));
        }
    }
    Ok(())
}

pub fn at_most<'a>(items: &'a [Node], limit: usize, what: &str) -> Result<&'a [Node], Diagnostic> {
    match items.get(limit) {
        Some(extra) => Err(extra.error(format!("there may be at most {limit} {what}"))),
        None => Ok(items),
    }
}

pub fn owned_text(node: &Node, key: &str) -> Result<String, Diagnostic> {
    node.text(key).map(String::from)
}
