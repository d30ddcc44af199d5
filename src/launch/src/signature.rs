//! The names and types of a kernel's arguments, from whatever states them.

use std::collections::HashSet;

use super::{Element, TritonDump, Type};
use code_object::{Argument, Kernel, parameter_types};

/// An argument that a launch must give.
pub struct Parameter<'a> {
    /// No other has it.
    pub name: String,
    pub declared: &'a Argument,
    /// The type of a scalar, or of what a pointer points at.
    pub element: Option<Element>,
    /// Whether it is one of the pointers that Triton adds, which are as a rule null.
    pub is_added: bool,
}

/// From the metadata, a C++ symbol or Triton's IR.
pub fn parameters<'a>(kernel: &'a Kernel, dump: Option<&TritonDump>) -> Vec<Parameter<'a>> {
    const ADDED_BY_TRITON: [&str; 2] = ["global_scratch", "profile_scratch"];
    let explicit: Vec<_> =
        kernel.args().iter().enumerate().filter(|(_, it)| !it.is_hidden()).collect();
    // HIP's metadata has no types, but its symbols do.
    let in_cpp = parameter_types(&kernel.name).filter(|types| types.len() == explicit.len());
    let in_triton = dump.map(|dump| &dump.arguments).filter(|arguments| {
        explicit
            .len()
            .checked_sub(arguments.len())
            .is_some_and(|added| added <= ADDED_BY_TRITON.len())
    });
    let mut names = HashSet::new();
    let parameter = |(place, (index, declared)): (usize, (usize, &'a Argument))| {
        let cpp = in_cpp.as_ref().map(|types| &types[place]);
        let mut stated = declared.type_name.iter().chain(&declared.value_type).chain(cpp);
        let element =
            stated.find_map(|name| type_named(name)).map(|it| it.on(kernel.descriptor.processor()));
        let added =
            in_triton.and_then(|it| place.checked_sub(it.len())).map(|it| ADDED_BY_TRITON[it]);
        let of_triton = in_triton.and_then(|arguments| arguments.get(place));
        let name = of_triton.map(|it| it.0.clone()).or(added.map(String::from));
        let name = name.unwrap_or_else(|| declared.label(index));
        Parameter {
            name: if names.insert(name.clone()) { name } else { format!("arg{index}") },
            declared,
            element: element.or(of_triton.and_then(|it| it.1)),
            is_added: added.is_some(),
        }
    };
    explicit.into_iter().enumerate().map(parameter).collect()
}

/// The type that C calls so, or that such a pointer points at.
fn type_named(name: &str) -> Option<Type> {
    const OF_C: [(&str, Element); 12] = [
        ("bool", Element::U8),
        ("char", Element::I8),
        ("unsigned char", Element::U8),
        ("short", Element::I16),
        ("unsigned short", Element::U16),
        ("unsigned int", Element::U32),
        ("long", Element::I64),
        ("long long", Element::I64),
        ("unsigned long", Element::U64),
        ("unsigned long long", Element::U64),
        ("hip_bfloat16", Element::Bf16),
        ("__hip_bfloat16", Element::Bf16),
    ];
    let name = name.strip_suffix('*').unwrap_or(name).trim_end().trim_end_matches(" const");
    Type::named(name).or_else(|| OF_C.iter().find(|it| it.0 == name).map(|it| it.1.into()))
}
