//! What there is to say of one instruction, and where the elements of its matrices are.

use isa::{Instruction, Layout, Place, Register, Side, Type};

/// What it reads, writes, counts against and issues to: each as a label and a list of names.
pub fn facts(instruction: &Instruction) -> [(&'static str, Vec<String>); 4] {
    let names = |registers: &[Register]| {
        let is_first = |&(index, it): &(usize, &Register)| !registers[..index].contains(it);
        registers.iter().enumerate().filter(is_first).map(|it| it.1.to_string()).collect()
    };
    let writes = if instruction.partial_write { "writes part of" } else { "writes" };
    let processor = instruction.processor;
    [
        ("reads", names(&instruction.reads)),
        (writes, names(&instruction.writes)),
        ("counter", instruction.counters().iter().map(|it| it.name(processor).into()).collect()),
        ("unit", vec![instruction.unit().name().into()]),
    ]
}

/// One operand of a matrix instruction. The rows of its blocks are numbered through.
pub struct Matrix<'a> {
    pub name: &'static str,
    pub blocks: usize,
    /// Of one block.
    pub rows: usize,
    pub columns: usize,
    pub ty: Type,
    pub registers: Register,
    layout: &'a Layout,
    /// From block, row and column.
    place: fn(&Layout, u32, u32, u32) -> Place,
}

impl<'a> Matrix<'a> {
    /// The operands that are in registers. C may be a constant.
    pub fn all_of(instruction: &Instruction, layout: &'a Layout) -> Vec<Self> {
        let m = layout.op.m.into();
        let n = layout.op.n.into();
        let matrix = |name, operand, ty, (rows, columns): (u32, u32), place| {
            Some(Self {
                name,
                blocks: layout.op.blocks.into(),
                rows: rows as usize,
                columns: columns as usize,
                ty,
                layout,
                registers: instruction.register(operand)?,
                place,
            })
        };
        let of_a = (m, layout.depth(Side::A));
        let matrices = [
            matrix("A", 1, layout.op.a, of_a, |it, block, row, k| it.input(Side::A, block, row, k)),
            matrix("B", 2, layout.op.b, (layout.depth(Side::B), n), |it, block, k, column| {
                it.input(Side::B, block, column, k)
            }),
            match layout.op.sparse {
                true => matrix("index", 3, Type::U8, of_a, |it, _, row, k| it.index(row, k)),
                false => matrix("C", 3, layout.op.result, (m, n), Layout::output),
            },
            matrix("D", 0, layout.op.result, (m, n), Layout::output),
        ];
        matrices.into_iter().flatten().collect()
    }

    /// Whether it is the one that is written.
    pub fn is_result(&self) -> bool {
        self.name == "D"
    }

    /// The rows of all its blocks.
    pub fn all_rows(&self) -> usize {
        self.blocks * self.rows
    }

    /// Where an element is.
    pub fn place(&self, row: usize, column: usize) -> Place {
        (self.place)(self.layout, (row / self.rows) as u32, (row % self.rows) as u32, column as u32)
    }

    /// What its places do not show.
    pub fn remarks(&self) -> impl Iterator<Item = &'static str> {
        let is_copied = self.layout.is_replicated() && matches!(self.name, "A" | "B");
        let is_sparse = self.layout.op.sparse && matches!(self.name, "A" | "index");
        let remarks = [
            is_copied.then_some("every further 16 lanes must hold a copy"),
            is_sparse
                .then_some("columns 2j and 2j + 1 are the two values kept of k = 4j to 4j + 3"),
        ];
        remarks.into_iter().flatten()
    }

    /// A place in short, such as `v4.h:17`. A part smaller than a half is numbered from bit 0 up.
    pub fn cell(&self, at: Place) -> String {
        let part = match (at.bits, at.first_bit % 32) {
            // Elements of 6 bits cross from one register into the next, so no number fits them.
            (32.., _) | (6, _) => String::new(),
            (16, 0) => ".l".into(),
            (16, _) => ".h".into(),
            (bits, first) => format!(".{}", first / bits),
        };
        format!("{}{part}:{}", self.registers.nth(at.register() as u16), at.lane)
    }

    /// An element's lane, registers and bits, as a sentence.
    pub fn describe(&self, row: usize, column: usize) -> String {
        let at = self.place(row, column);
        let first = at.first_bit % 32;
        let count = (first + at.bits).div_ceil(32) as u16;
        let run = Register { count, ..self.registers.nth(at.register() as u16) };
        let bits = (at.bits < 32).then(|| format!(", bits {}:{first}", first + at.bits - 1));
        let block = (self.blocks > 1).then(|| format!(" of block {}", row / self.rows));
        let element = format!("{}[{}][{column}]", self.name, row % self.rows);
        let [bits, block] = [bits, block].map(Option::unwrap_or_default);
        format!("{element}{block} is in lane {} of {run}{bits}", at.lane)
    }
}
