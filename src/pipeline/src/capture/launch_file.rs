//! The launch file of a recorded launch, and its data.

use std::fmt::Write;
use std::io;
use std::ops::Range;
use std::path::PathBuf;

use code_object::Kernel;
use dispatch::Pointer;
use driver::{Captured, Memory};
use launch::{Element, Number, Parameter, TritonDump, as_npy, file_name, parameters, quoted};

const HEAD: &str = "\
# Recorded from a running program. Each `expect` is what the program's own kernel left, so an edit
# that rounds differently, or another device, may need a `tolerance`. Nothing stated the type of a
# `.bin` file, so give it the right one to see its values.
";

/// One entry of `args`: an argument, or a field of one.
struct Field {
    name: String,
    bytes: Range<usize>,
    /// For a pointer, the type of what it points at.
    element: Option<Element>,
}

/// What a piece of memory is called, and the type that it is shown as.
struct Named {
    name: String,
    element: Element,
    /// Whether its files state that type.
    is_typed: bool,
}

/// The launch file and the data files, by their paths in the launch's folder.
pub fn files(
    captured: Captured,
    kernel: &Kernel,
    dump: Option<&TritonDump>,
) -> io::Result<Vec<(PathBuf, Vec<u8>)>> {
    let Captured { launch, kernarg, memory, pointers, object, .. } = captured;
    let fields = fields(kernel, dump, kernarg.len(), &pointers);
    let names = names(&memory, &fields, &pointers);
    let address = |pointer: &Pointer| {
        let Named { name, element, .. } = &names[pointer.buffer];
        match element.count_in(pointer.skipped_bytes as usize) {
            0 => format!("buffer: {}", quoted(name)),
            at => format!("buffer: {}, at: {at}", quoted(name)),
        }
    };
    let image = object.image(0).map_err(io::Error::other)?;
    let mut files = Vec::new();
    let [mut buffers, mut variables, mut args] = [const { String::new() }; 3];
    for (index, (Memory { variable, before, after }, Named { name, element, is_typed })) in
        memory.into_iter().zip(&names).enumerate()
    {
        let held = pointers.iter().filter(|it| it.holder == Some(index));
        let held: Vec<String> =
            held.map(|it| format!("{}: {{{}}}", it.offset, address(it))).collect();
        let initial =
            variable.as_ref().and_then(|it| image.get(object.symbol(it)?.address as usize..));
        if held.is_empty() && after.is_none() && initial.is_some_and(|it| it.starts_with(&before)) {
            continue;
        }
        let mut keep = |suffix: &str, bytes| {
            let (extension, bytes) =
                if *is_typed { ("npy", as_npy(*element, bytes)?) } else { ("bin", bytes) };
            let path = format!("data/{}{suffix}.{extension}", file_name(name));
            files.push((PathBuf::from(&path), bytes));
            io::Result::Ok(if path.contains([' ', ',', ':', '#', '[', ']', '{', '}']) {
                quoted(&path)
            } else {
                path
            })
        };
        let mut keys =
            format!("name: {}, type: {element}, file: {}", quoted(name), keep("", before)?);
        if let Some(after) = after {
            _ = write!(keys, ", expect: {{file: {}}}", keep(".expected", after)?);
        }
        if !held.is_empty() {
            _ = write!(keys, ", pointers: {{{}}}", held.join(", "));
        }
        _ = writeln!(
            if variable.is_some() { &mut variables } else { &mut buffers },
            "      - {{{keys}}}"
        );
    }
    for field in &fields {
        let value = pointer_in(field, &pointers).map_or_else(|| scalar(field, &kernarg), address);
        _ = writeln!(
            args,
            "      - {{name: {}, offset: {}, {value}}}",
            quoted(&field.name),
            field.bytes.start
        );
    }

    let mut text = format!(
        "{HEAD}launches:\n  - name: captured\n    kernel: {}\n    grid: {:?}\n    workgroup: {:?}\n",
        quoted(&kernel.name),
        launch.grid,
        launch.workgroup
    );
    if launch.lds_bytes > 0 {
        _ = writeln!(text, "    lds: {}", launch.lds_bytes);
    }
    for (key, entries) in [("args", args), ("buffers", buffers), ("variables", variables)] {
        if !entries.is_empty() {
            _ = write!(text, "    {key}:\n{entries}");
        }
    }
    files.push(("kernel.launch.yaml".into(), text.into_bytes()));
    Ok(files)
}

fn pointer_in<'a>(field: &Field, pointers: &'a [Pointer]) -> Option<&'a Pointer> {
    pointers.iter().find(|it| it.holder.is_none() && it.offset == field.bytes.start)
}

/// Each argument. A struct, or a segment of which nothing is declared, is cut into its pointers and words.
fn fields(
    kernel: &Kernel,
    dump: Option<&TritonDump>,
    segment_bytes: usize,
    pointers: &[Pointer],
) -> Vec<Field> {
    let whole = |Parameter { name, declared, element, .. }| {
        let bytes = declared.bytes();
        let bytes = bytes.start as usize..bytes.end as usize;
        let is_null = declared.is_buffer()
            && !pointers.iter().any(|it| it.holder.is_none() && it.offset == bytes.start);
        Field { name, bytes, element: element.filter(|_| !is_null) }
    };
    let mut arguments: Vec<Field> = parameters(kernel, dump).into_iter().map(whole).collect();
    if kernel.args().is_empty() {
        arguments.push(Field { name: "arg".into(), bytes: 0..segment_bytes, element: None });
    }
    let mut fields = Vec::new();
    for argument in arguments {
        let Range { mut start, end } = argument.bytes;
        if matches!(end - start, 1 | 2 | 4 | 8) {
            fields.push(argument);
            continue;
        }
        while start < end {
            let is_pointer = pointers.iter().any(|it| it.holder.is_none() && it.offset == start);
            let size = [if is_pointer { 8 } else { 4 }, 2]
                .into_iter()
                .find(|size| start + size <= end)
                .unwrap_or(1);
            let name = format!("{}_{}", argument.name, start - argument.bytes.start);
            fields.push(Field { name, bytes: start..start + size, element: None });
            start += size;
        }
    }
    fields
}

/// Each allocation is named after the first argument that points into it.
fn names(memory: &[Memory], fields: &[Field], pointers: &[Pointer]) -> Vec<Named> {
    let named = |(index, memory): (usize, &Memory)| {
        let leads_here =
            |field: &&Field| pointer_in(field, pointers).is_some_and(|it| it.buffer == index);
        let field = fields.iter().find(leads_here);
        let name = memory.variable.clone().or(field.map(|it| it.name.clone()));
        // Where a framework has cut tensors of several types from one block, none is the block's.
        let mut types = fields.iter().filter(leads_here).filter_map(|it| it.element);
        let stated = types.next().filter(|&first| types.all(|other| other == first));
        let fits = |element: &Element| {
            let places =
                pointers.iter().filter(|it| it.buffer == index).map(|it| it.skipped_bytes as usize);
            places.chain([memory.before.len()]).all(|bytes| bytes.is_multiple_of(element.size()))
        };
        // Raw bytes that happen to read as text, or as an archive, are refused unless they are typed.
        let element = stated.into_iter().chain([Element::U32]).find(fits).unwrap_or(Element::U8);
        let is_typed = stated == Some(element)
            || !launch::reads_as_raw(&memory.before)
            || memory.after.as_ref().is_some_and(|it| !launch::reads_as_raw(it));
        Named { name: name.unwrap_or_else(|| format!("memory{index}")), element, is_typed }
    };
    memory.iter().enumerate().map(named).collect()
}

/// A scalar's type and value, which give its very bits again.
fn scalar(field: &Field, kernarg: &[u8]) -> String {
    let bytes = kernarg.get(field.bytes.clone()).unwrap_or_default();
    let unsigned = [Element::U8, Element::U16, Element::U32, Element::U64];
    let mut candidates = field.element.into_iter().chain(unsigned);
    let element = candidates.find(|it| it.size() == bytes.len()).unwrap_or(Element::U8);
    let bits = element.load(bytes, 0).unwrap_or(0);
    let value = match element.decode(bits) {
        Number::Float(value) if !value.is_normal() && bits != 0 => {
            format!("{element}_from_bits({bits:#x})")
        }
        // A word of a struct may be a float, which reads better as its bits.
        Number::Int(value) if field.element.is_none() && value >= 1 << 24 => format!("{value:#x}"),
        _ => element.show(bits),
    };
    format!("type: {element}, value: {value}")
}
