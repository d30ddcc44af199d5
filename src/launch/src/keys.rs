//! The keys of a launch file. The reader accepts these and no others, and the manual lists them.

use base::yaml::{Fields, Node};
use diagnostic::Diagnostic;

/// One kind of mapping in a launch file.
pub struct Keys {
    /// What a message calls it.
    pub what: &'static str,
    /// Each key, with its meaning in Markdown.
    pub keys: &'static [(&'static str, &'static str)],
}

impl Keys {
    /// Every kind, the outermost first.
    pub const ALL: [Self; 9] =
        [FILE, LAUNCH, STEP, ARGUMENT, POINTER, EXPECT, TOLERANCE, REFERENCE, WORK];

    /// Reads `node` as a mapping of this kind.
    pub(crate) fn of<'a>(&self, node: &'a Node) -> Result<Fields<'a>, Diagnostic> {
        let names: Vec<&str> = self.keys.iter().map(|&(name, _)| name).collect();
        node.fields(self.what, &names)
    }
}

pub const FILE: Keys = Keys {
    what: "the launch file",
    keys: &[
        ("target", "As `--target`, which wins over it."),
        ("gpu", "The model to estimate for, as `--gpu`, which wins over it."),
        ("include", "Folders, as for `-I`."),
        ("define", "Symbols, as for `-D`, which wins over it: `{TILE: 16}`."),
        ("silence", "Codes of findings that are not to be reported."),
        ("launches", "They all run, in order, unless `--only` picks one."),
    ],
};

pub const LAUNCH: Keys = Keys {
    what: "a launch",
    keys: &[
        ("name", "`launch1`, `launch2` and so on by default."),
        ("kernel", "Its symbol or demangled name. Needed if the source has several."),
        ("grid", "Workgroups, not work-items, along one to three axes: `[16, 16]` or `16x16`."),
        ("workgroup", "Work-items in each workgroup, along one to three axes."),
        ("lds", "Bytes of dynamic LDS, on top of the kernel's fixed size."),
        ("args", "The kernel's arguments. Hidden ones and padding need no entry."),
        ("steps", "Kernels that run in turn, in place of the five keys above."),
        ("buffers", "Buffers for `buffer` to point at, each with the keys of an argument."),
        (
            "variables",
            "Device variables to set or expect, by symbol, likewise. `value` is a `fill`.",
        ),
        ("gpu", "The model to estimate for, if not the file's."),
        ("seed", "For `random`; 0 by default."),
        ("work", "What one launch does, from which `bench` works out GB/s and FLOP/s."),
        ("reference", "Another kernel whose results this one must match: its name, or a mapping."),
    ],
};

pub const STEP: Keys = Keys {
    what: "a step",
    keys: &[
        ("name", "Its kernel's by default."),
        ("file", "Its kernel's source or binary, if not the one being launched."),
        ("kernel", "As in a launch."),
        ("grid", "As in a launch."),
        ("workgroup", "As in a launch."),
        ("lds", "As in a launch."),
        ("args", "As in a launch. Later steps may point at the buffers among them."),
    ],
};

pub const POINTER: Keys = Keys {
    what: "an entry of `pointers`",
    keys: &[("buffer", "As in an argument."), ("at", "As in an argument.")],
};

pub const ARGUMENT: Keys = Keys {
    what: "an argument",
    keys: &[
        ("name", "What the metadata and expressions call it."),
        ("type", "The type of the scalar, or of the buffer's elements."),
        ("offset", "Its byte in the kernarg segment. By default the metadata gives it."),
        ("value", "An expression. It makes the argument a scalar."),
        ("buffer", "The name of a buffer that another entry describes. The argument points at it."),
        ("at", "The index of the element that it points at; 0 by default."),
        ("count", "A buffer's length. A list or a file brings its own."),
        ("shape", "A buffer's dimensions, row-major."),
        ("fill", "`zero`, `iota`, `random`, `randn` or an expression."),
        ("values", "A list of numbers, nested for a shape."),
        ("file", "A `.npy`, `.npz` or `.safetensors` file, or raw little-endian bytes."),
        ("key", "Which array of that file, if it has several."),
        (
            "pointers",
            "Addresses that the buffer holds: `[a, b, null]`, or by byte offset, `{16: a}`.",
        ),
        ("expect", "What the buffer must end as: an expression, a list or `{file: PATH}`."),
        ("tolerance", "How far off an element may be: a mapping, or `bits` for the same bits."),
    ],
};

pub const EXPECT: Keys = Keys {
    what: "`expect`",
    keys: &[
        ("file", "A data file that holds the expected elements."),
        ("key", "Which array of that file, if it has several."),
    ],
};

pub const TOLERANCE: Keys = Keys {
    what: "`tolerance`",
    keys: &[
        ("abs", "An element may be off by `abs + rel * abs(expected)`. Each is 0 by default."),
        ("rel", "The share of the expected value in that sum."),
        ("ulp", "Steps between neighbouring values. Being this near is enough by itself."),
        ("outliers", "The share of the elements that may miss those bounds: `0.01` or `1%`."),
        (
            "cap",
            "The most that an outlier may be off by. A NaN or an unwritten element is never one.",
        ),
    ],
};

pub const REFERENCE: Keys = Keys {
    what: "`reference`",
    keys: &[
        ("kernel", "Its name. Needed if its source has several."),
        ("file", "Its source or binary, if not the one being launched."),
        ("grid", "The launch's by default."),
        ("workgroup", "The launch's by default."),
        ("lds", "The launch's by default."),
    ],
};

pub const WORK: Keys = Keys {
    what: "`work`",
    keys: &[
        ("bytes", "Bytes moved to and from global memory."),
        ("flops", "Floating-point operations."),
    ],
};
