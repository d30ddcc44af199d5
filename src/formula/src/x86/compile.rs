//! From stages to machine code. Each stage is a loop over its rounds.

use rustc_hash::FxHashMap;

use super::assembler::{Address, Assembler, Gpr, Link, Vex, Ymm};
use super::frame::{AREAS, FRAME, Frame, INDICES, POOL, ROUND, SIGNS, VECTORS};
use super::opcodes::{self, Form, LOAD, STORE};
use super::pairs::in_pairs;
use super::registers::{Home, Registers};
use crate::graph::{Action, Index, LaneFunction, Node, Place, Shape, Value};
use crate::op::{GROUP, Group, Op};
use crate::stage::Stage;

/// The size of a round's indices in the pool.
const ROUND_BYTES: i32 = size_of::<[u32; 3]>() as i32;

/// A routine's code, with what it refers to.
pub struct Compiled {
    pub bytes: Vec<u8>,
    pub pool: Pool,
    #[expect(clippy::vec_box, reason = "they must not move")]
    pub repairs: Vec<Box<Repair>>,
}

/// A routine's constants.
#[derive(Default)]
pub struct Pool(Vec<Aligned>);

#[derive(Clone, Copy)]
#[repr(C, align(32))]
struct Aligned(Group);

/// A function that the code calls, and how many operands it leaves in the frame for that.
pub struct Repair(LaneFunction, usize);

#[derive(Default)]
struct Compiler<'a> {
    code: Assembler,
    /// The calls of repairs, which are kept out of the loops and follow all other code.
    rare: Assembler,
    /// The jumps from `code` into `rare`, and those back, each with its target.
    out: Vec<(Link, usize)>,
    back: Vec<(Link, usize)>,
    /// Where in `rare` the code that every repair shares starts.
    shared: Option<[usize; 2]>,
    pool: Pool,
    /// Where in the pool each constant is, and each list of rounds.
    constants: FxHashMap<&'a [u32], i32>,
    walks: FxHashMap<&'a [u32], i32>,
    #[expect(clippy::vec_box, reason = "they must not move")]
    repairs: Vec<Box<Repair>>,
    /// For each index of the present stage, its value if every round has the same.
    fixed: [Option<u32>; 3],
}

/// Gives nothing if a stage has more values at once than a frame holds.
pub fn compile(stages: &[Stage]) -> Option<Compiled> {
    let paired: Vec<_> = stages.iter().map(in_pairs).collect();
    // Two rounds at once have up to twice as many.
    in_forms(stages, &paired).or_else(|| in_forms(stages, &[]))
}

/// Each of `forms` stands for the stage in its place.
fn in_forms(stages: &[Stage], forms: &[Option<Stage>]) -> Option<Compiled> {
    let mut compiler = Compiler::default();
    let signs = &SIGNS[..stages.iter().map(|it| sign_places(it).count()).max().unwrap_or(0)];
    signs.iter().for_each(|&it| compiler.code.push(it));
    for (number, stage) in stages.iter().enumerate() {
        compiler.stage(forms.get(number).and_then(Option::as_ref).unwrap_or(stage))?;
    }
    let Compiler { mut code, rare, out, back, pool, repairs, .. } = compiler;
    signs.iter().rev().for_each(|&it| code.pop(it));
    code.clear_upper_halves();
    code.ret();
    let rare_start = code.here();
    code.0.extend(rare.0);
    out.into_iter().for_each(|(link, target)| code.bind(link, rare_start + target));
    back.into_iter().for_each(|(Link(end), target)| code.bind(Link(rare_start + end), target));
    Some(Compiled { bytes: code.0, pool, repairs })
}

fn sign_places(stage: &Stage) -> impl Iterator<Item = Place> {
    stage.nodes.iter().filter_map(|node| match node.action {
        Action::StoreSigns(place) => Some(place),
        _ => None,
    })
}

impl Pool {
    #[inline(always)]
    pub fn start(&self) -> *const u32 {
        self.0.as_ptr().cast()
    }

    /// Gives where they start, in bytes.
    fn add(&mut self, dwords: impl Iterator<Item = u32>) -> i32 {
        let first = self.0.len();
        for (at, dword) in dwords.enumerate() {
            self.0.resize(first + at / GROUP + 1, Aligned([0; _]));
            self.0[first + at / GROUP].0[at % GROUP] = dword;
        }
        (first * size_of::<Group>()) as i32
    }
}

impl<'a> Compiler<'a> {
    fn stage(&mut self, stage: &'a Stage) -> Option<()> {
        let rounds = &*stage.walk.rounds;
        let is_wide = rounds.len() > 4;
        self.fixed = [0, 1, 2].map(|index| {
            Some(rounds[0][index]).filter(|&first| rounds.iter().all(|it| it[index] == first))
        });
        sign_places(stage).zip(SIGNS).for_each(|(_, register)| self.code.clear(register));
        let top = (rounds.len() > 1).then(|| self.start_round(stage));
        let mut registers = Registers::new(&stage.nodes);
        let mut loads = Vec::new();
        for (node, value) in stage.nodes.iter().zip((0..).map(Value)) {
            let home = match &node.action {
                Action::Constant(group) => Home::Group(self.constant(group, None)),
                Action::Table(table) => Home::Group(self.constant(table, Some(Index::First))),
                &Action::Load(shape, place) => {
                    loads.push((value, shape, place));
                    let address = self.address(place);
                    if shape == Shape::Group { Home::Group(address) } else { Home::Dword(address) }
                }
                _ => continue,
            };
            registers.set_home(value, home);
        }
        let mut signs = SIGNS.into_iter();
        for (Node { action, operands }, own) in stage.nodes.iter().zip((0..).map(Value)) {
            match action {
                Action::Constant(_) | Action::Table(_) | Action::Load(..) => {}
                &Action::Apply(op) => self.apply(&mut registers, op, operands, own),
                Action::Repair(function) => self.repair(&mut registers, function, operands, own),
                &Action::Store(shape, place) => {
                    let from = registers.in_register(&mut self.code, operands[0]);
                    for load in loads.iter().filter(|it| overlap((it.1, it.2), (shape, place))) {
                        registers.leave_home(&mut self.code, load.0, own);
                    }
                    let store = match shape {
                        Shape::Dword => opcodes::STORE_DWORD,
                        Shape::Qword => opcodes::STORE_QWORD,
                        Shape::Group => STORE,
                    };
                    self.code.vex(store, from.0, 0, self.address(place));
                    registers.used(operands);
                }
                Action::StoreSigns(_) => {
                    let from = registers.in_register(&mut self.code, operands[0]);
                    let mask = signs.next()?;
                    // After the last round, the first has come all the way round to the bottom.
                    self.code.vex(opcodes::SIGNS, Gpr::RAX.0, 0, from);
                    self.code.or(mask, Gpr::RAX);
                    self.code.rotate_right(is_wide, mask, GROUP as u8);
                    registers.used(operands);
                }
            }
            registers.finish(operands);
        }
        if let Some(top) = top {
            self.code.add(ROUND, ROUND_BYTES as i8);
            let again = self.code.jump_unless_zero();
            self.code.bind(again, top);
        }
        for (place, mask) in sign_places(stage).zip(SIGNS) {
            self.code.store(is_wide, self.address(place), mask);
        }
        registers.has_fitted().then_some(())
    }

    /// Starts the loop and loads the indices that it uses. Gives where each round starts.
    fn start_round(&mut self, stage: &'a Stage) -> usize {
        let rounds = stage.walk.rounds.as_flattened();
        let start = *self
            .walks
            .entry(rounds)
            .or_insert_with(|| self.pool.add(rounds.iter().map(|dwords| 4 * dwords)));
        let bytes = size_of_val(rounds) as i32;
        self.code.set(ROUND, (-bytes).into());
        let top = self.code.here();
        for (index, register) in INDICES.into_iter().enumerate() {
            let is_used = stage.nodes.iter().any(|node| match node.action {
                Action::Load(_, place) | Action::Store(_, place) => {
                    place.index.is_some_and(|it| it as usize == index)
                }
                Action::Table(_) => index == Index::First as usize,
                _ => false,
            });
            if is_used && self.fixed[index].is_none() {
                let offset = start + bytes + 4 * index as i32;
                self.code.load(false, register, Address { base: POOL, index: Some(ROUND), offset });
            }
        }
        top
    }

    fn constant(&mut self, dwords: &'a [u32], index: Option<Index>) -> Address {
        let offset =
            *self.constants.entry(dwords).or_insert_with(|| self.pool.add(dwords.iter().copied()));
        self.indexed(POOL, offset, index)
    }

    fn address(&self, place: Place) -> Address {
        self.indexed(AREAS[place.area as usize], 4 * place.offset as i32, place.index)
    }

    fn indexed(&self, base: Gpr, offset: i32, index: Option<Index>) -> Address {
        match index.map(|it| self.fixed[it as usize].ok_or(INDICES[it as usize])) {
            Some(Err(register)) => Address { base, index: Some(register), offset },
            Some(Ok(dwords)) => Address { base, index: None, offset: offset + 4 * dwords as i32 },
            None => Address { base, index: None, offset },
        }
    }

    fn apply(&mut self, registers: &mut Registers, op: Op, operands: &[Value], own: Value) {
        let code = &mut self.code;
        let (form, vex) = opcodes::of(op);
        let result = |registers: &mut Registers, code: &mut Assembler| {
            registers.used(operands);
            let register = registers.free(code);
            registers.assign(own, register);
            register
        };
        match form {
            Form::Unary => {
                let a = registers.anywhere(code, operands[0]);
                let to = result(registers, code);
                code.vex(vex, to.0, 0, a);
            }
            Form::Extract => {
                let a = registers.in_register(code, operands[0]);
                let to = result(registers, code);
                code.vex(vex, a.0, 0, to);
            }
            Form::Binary | Form::Blend => {
                let is_in_memory = matches!(registers.location(operands[0]), Err(Home::Group(_)));
                let first = usize::from(op.commutes() && is_in_memory);
                let a = registers.in_register(code, operands[first]);
                let mask = operands.get(2).map(|&it| registers.in_register(code, it).0 << 4);
                let b = registers.anywhere(code, operands[1 - first]);
                let to = result(registers, code);
                code.vex(Vex { immediate: mask.or(vex.immediate), ..vex }, to.0, a.0, b);
            }
            Form::Fused => {
                let is_spare = |&it: &usize| {
                    registers.location(operands[it]).is_ok()
                        && !registers.outlives(operands[it], own)
                };
                let replaced = [2, 0, 1].into_iter().find(is_spare).unwrap_or(2);
                let (more, second, last) = opcodes::FUSED[replaced];
                let to = registers.spare_copy(code, operands[replaced], own);
                let second = registers.in_register(code, operands[second]);
                let last = registers.anywhere(code, operands[last]);
                code.vex(Vex { opcode: vex.opcode + more, ..vex }, to.0, second.0, last);
                registers.used(operands);
                registers.assign(own, to);
            }
        }
    }

    fn repair(
        &mut self,
        registers: &mut Registers,
        by: &LaneFunction,
        operands: &[Value],
        own: Value,
    ) {
        let to = registers.spare_copy(&mut self.code, operands[0], own);
        let rare = registers.in_register(&mut self.code, operands[1]);
        let active = registers.anywhere(&mut self.code, operands[2]);
        let [save, call] = self.shared();
        self.code.vex(opcodes::TEST_SIGNS, rare.0, 0, active);
        self.out.push((self.code.jump_unless_zero(), self.rare.here()));

        let code = &mut self.rare;
        let link = code.call();
        code.bind(link, save);
        for (number, &operand) in operands.iter().enumerate() {
            let saved = |Ymm(register)| Home::Group(Frame::saved(register.into()));
            registers.location(operand).map_or_else(|home| home, saved).load(code, Ymm(0));
            code.vex(STORE, 0, 0, Frame::operand(number));
        }
        let repair = Box::new(Repair(by.clone(), operands.len()));
        code.set(Gpr::RAX, std::ptr::from_ref(&*repair).expose_provenance() as i64);
        self.repairs.push(repair);
        let link = code.call();
        code.bind(link, call);
        code.vex(LOAD, to.0, 0, Frame::operand(0));
        self.back.push((code.jump(), self.code.here()));
        registers.used(operands);
        registers.assign(own, to);
    }

    /// Where two subroutines start. The first saves the vector registers. The second calls the
    /// [`Repair`] in RAX, and restores them.
    fn shared(&mut self) -> [usize; 2] {
        let code = &mut self.rare;
        *self.shared.get_or_insert_with(|| {
            let save = code.here();
            (0..VECTORS).for_each(|it| code.vex(STORE, it as u8, 0, Frame::saved(it)));
            code.ret();
            let call = code.here();
            let kept = || AREAS.into_iter().chain(INDICES).chain([POOL, FRAME, ROUND, Gpr::RBP]);
            kept().for_each(|it| code.push(it));
            code.load(true, Gpr::RBP, Gpr::RSP);
            code.and(Gpr::RSP, -16);
            code.load(true, Gpr::RDI, Gpr::RAX);
            code.load_address(Gpr::RSI, Frame::operand(0));
            code.set(Gpr::RAX, (run_repair as *const ()).expose_provenance() as i64);
            code.clear_upper_halves();
            code.call_register(Gpr::RAX);
            code.load(true, Gpr::RSP, Gpr::RBP);
            kept().rev().for_each(|it| code.pop(it));
            (0..VECTORS).for_each(|it| code.vex(LOAD, it as u8, 0, Frame::saved(it)));
            code.ret();
            [save, call]
        })
    }
}

/// Whether two places share memory in one round.
fn overlap((shape, place): (Shape, Place), (other_shape, other): (Shape, Place)) -> bool {
    (place.area, place.index) == (other.area, other.index)
        && place.offset < other.offset + other_shape.dwords() as u32
        && other.offset < place.offset + shape.dwords() as u32
}

/// # Safety
///
/// `operands` must point at as many groups as the repair has, which nothing else is using.
unsafe extern "sysv64" fn run_repair(Repair(function, count): &Repair, operands: *mut Group) {
    // SAFETY: as the caller promises.
    function.repair(unsafe { std::slice::from_raw_parts_mut(operands, *count) });
}
