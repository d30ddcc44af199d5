//! From `buffer`, `at` and `pointers` to the places where a device puts addresses.

use super::argument::{Address, BufferEntry};
use super::fill::Filler;
use super::mistake::mistake;
use diagnostic::{Diagnostic, closest, counted};
use dispatch::Pointer;

/// The pointer at `offset` in a buffer or, with no `holder`, in the kernarg segment.
pub fn to(
    address: &Address,
    holder: Option<usize>,
    offset: usize,
    filler: &Filler,
) -> Result<Pointer, Diagnostic> {
    let Address { buffer: name, at, span } = address;
    let buffers = &filler.scope.buffers;
    let Some(index) = buffers.iter().position(|it| it.name == *name) else {
        let help = match closest(name, buffers.iter().map(|it| it.name.as_str())) {
            Some(near) => format!("did you mean `{near}`?"),
            None => "declare it under `buffers`".into(),
        };
        return Err(mistake(span.clone(), format!("there is no buffer `{name}`")).with_help(help));
    };
    let buffer = &buffers[index];
    if buffer.variable.is_some() {
        return Err(mistake(
            span.clone(),
            format!("`{name}` is a variable, which cannot be pointed at"),
        ));
    }
    let mut skipped = 0;
    if let Some(at) = at {
        skipped = filler.whole(at, u64::MAX)? as usize;
        // As in C, a pointer may be to the end.
        if skipped > buffer.count() {
            let has = counted(buffer.count(), "element");
            return Err(at.error(format!("{skipped} is past the end of `{name}`, which has {has}")));
        } else if !skipped.is_multiple_of(buffer.element.group()) {
            return Err(at.error(format!("element {skipped} of `{name}` does not start a byte")));
        }
    }
    let skipped_bytes = buffer.element.bytes_for(skipped) as u64;
    Ok(Pointer { holder, offset, buffer: index, skipped_bytes })
}

/// The pointers that the buffer with index `holder` has.
pub fn within(
    holder: usize,
    entry: &BufferEntry,
    filler: &Filler,
) -> Result<Vec<Pointer>, Diagnostic> {
    let buffer = &filler.scope.buffers[holder];
    let pointer = |(offset, address): &(usize, Address)| {
        if offset + 8 > buffer.bytes.len() {
            let has = counted(buffer.bytes.len(), "byte");
            let message = format!(
                "a pointer at byte {offset} does not fit `{}`, which has {has}",
                buffer.name
            );
            return Err(mistake(address.span.clone(), message));
        }
        to(address, Some(holder), *offset, filler)
    };
    entry.pointers.iter().map(pointer).collect()
}
