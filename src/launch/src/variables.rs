//! Device variables: buffers that lie in the code object, and are found by their symbols.

use super::argument::{Argument, BufferEntry};
use super::fill::Filler;
use super::formula::Formula;
use super::mistake::mistake;
use code_object::{CodeObject, Symbol, demangled};
use diagnostic::{Diagnostic, closest, counted, listed};
use dispatch::Variable;

/// Makes the buffer of an entry of `variables`. With no contents, it has those of the code object.
pub fn add(
    argument: &Argument,
    entry: &BufferEntry,
    filler: &mut Filler,
) -> Result<(), Diagnostic> {
    let object = filler.context.object;
    let symbol = symbol_of(argument, object)?;
    let error = |message: String| mistake(argument.span.clone(), message);
    let mut entry = entry.clone();
    if entry.lacks_size() {
        let count = filler.element(argument).count_in(symbol.size as usize).max(1);
        entry.shape.push(Formula::typed(&count.to_string(), "count"));
    }
    filler.add_buffer(argument, &entry)?;
    let bytes = filler.scope.buffers.last().map_or(0, |buffer| buffer.bytes.len());
    if bytes as u64 > symbol.size {
        let [given, room] = [bytes as u64, symbol.size].map(|it| counted(it, "byte"));
        return Err(error(format!(
            "`{}` is given {given}, but its symbol has {room}",
            argument.name
        )));
    }
    let is_set = entry.contents.is_some();
    if !is_set {
        let image = object.image(0).map_err(|why| error(why.to_string()))?;
        let initial = image.get(symbol.address as usize..).and_then(|rest| rest.get(..bytes));
        let outside = || error(format!("`{}` lies outside the code object", argument.name));
        filler.set_contents(initial.ok_or_else(outside)?.to_vec());
    }
    if let Some(buffer) = filler.scope.buffers.last_mut() {
        buffer.variable =
            Some(Variable { symbol: symbol.name.clone(), address: symbol.address, is_set });
    }
    Ok(())
}

fn symbol_of<'a>(argument: &Argument, object: &'a CodeObject) -> Result<&'a Symbol, Diagnostic> {
    let name = &argument.name;
    let exact = object.variables().find(|symbol| symbol.name == *name);
    exact.or_else(|| object.variables().find(|it| demangled(&it.name) == *name)).ok_or_else(|| {
        let names: Vec<&str> = object.variables().map(|symbol| symbol.name.as_str()).collect();
        let help = match closest(name, names.iter().copied()) {
            _ if names.is_empty() || object.symbols.iter().any(|symbol| symbol.name == *name) => {
                format!("a variable needs `.type {name},@object` and `.size {name}, BYTES`")
            }
            Some(near) => format!("did you mean `{near}`?"),
            None => format!(
                "the source has {}",
                listed(names.iter().take(8).map(|it| format!("`{it}`")))
            ),
        };
        mistake(argument.span.clone(), format!("there is no device variable `{name}`"))
            .with_help(help)
    })
}
