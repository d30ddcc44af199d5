//! The graph that formulas are written into. Equal nodes are one node, and what can be worked out
//! from constants is.

use std::cell::RefCell;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::op::{GROUP, Group, Op};

/// A node, by its number. Its operands have lower numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Value(pub u32);

/// One action on the values of earlier nodes.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Node {
    pub action: Action,
    pub operands: SmallVec<[Value; 4]>,
}

/// What a node does.
#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Action {
    Constant(Group),
    /// The group that starts [`Index::First`] dwords in.
    Table(Arc<[u32]>),
    /// It gives what the place held before the stage stored anything in this round.
    Load(Shape, Place),
    Apply(Op),
    /// Its first operand, but where the next two both have their top bits set. There it is the
    /// function of the others.
    Repair(LaneFunction),
    Store(Shape, Place),
    /// The top bit of each lane of every round, as one mask, once the last round is over.
    StoreSigns(Place),
}

/// How much of a value lies in memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// The first lane. A load gives it to every lane.
    Dword,
    /// The first two. It cannot be loaded.
    Qword,
    Group,
}

/// Somewhere in memory, counted in dwords.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub area: Area,
    pub offset: u32,
    /// What each round adds to the offset.
    pub index: Option<Index>,
}

/// One of the two slices that a routine is run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Area {
    First,
    Second,
}

/// One of the three numbers that each round of a stage has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Index {
    First,
    Second,
    Third,
}

/// Plain Rust for one lane, from its dwords of some values. It must not panic.
#[derive(Clone)]
pub struct LaneFunction(Arc<OfDwords>);

type OfDwords = dyn Fn(&[u32]) -> u32 + Send + Sync;

#[derive(Default)]
struct Graph {
    nodes: Vec<Node>,
    /// For each, the bits that may be set in any lane.
    bits: Vec<u32>,
    known: FxHashMap<Node, Value>,
    /// Those that have one dword in every lane, which are asked for most.
    splats: FxHashMap<u32, Value>,
    /// How many nodes cost an instruction.
    size: usize,
}

thread_local! {
    static GRAPH: RefCell<Graph> = RefCell::default();
}

/// Gives `build` an empty graph. No value may be used once it has returned.
pub fn with_graph<T>(build: impl FnOnce() -> T) -> T {
    let outer = GRAPH.take();
    let built = build();
    GRAPH.set(outer);
    built
}

/// Empties the graph, which is quicker while it is small. No earlier value may be used again.
pub fn clear_graph() {
    GRAPH.with_borrow_mut(|Graph { nodes, bits, known, splats, size }| {
        nodes.clear();
        bits.clear();
        known.clear();
        splats.clear();
        *size = 0;
    });
}

/// How many operations the graph has so far.
pub fn graph_size() -> usize {
    GRAPH.with_borrow(|graph| graph.size)
}

/// Looks at the nodes so far.
pub fn with_nodes<T>(look: impl FnOnce(&[Node]) -> T) -> T {
    GRAPH.with_borrow(|graph| look(&graph.nodes))
}

impl Value {
    pub fn of(action: Action, operands: &[Self]) -> Self {
        GRAPH.with_borrow_mut(|graph| graph.add(action, operands))
    }

    pub fn splat(dword: u32) -> Self {
        GRAPH.with_borrow_mut(|graph| graph.splat(dword))
    }

    pub fn constant(group: Group) -> Self {
        Self::of(Action::Constant(group), &[])
    }

    pub fn apply(op: Op, operands: &[Self]) -> Self {
        GRAPH.with_borrow_mut(|graph| graph.apply(op, operands))
    }

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

impl Graph {
    fn add(&mut self, action: Action, operands: &[Value]) -> Value {
        let node = Node { action, operands: SmallVec::from_slice(operands) };
        let bits = self.bits_of(&node);
        *self.known.entry(node).or_insert_with_key(|node| {
            self.bits.push(bits);
            self.size += usize::from(!node.operands.is_empty());
            self.nodes.push(node.clone());
            Value(self.nodes.len() as u32 - 1)
        })
    }

    fn bits_of(&self, Node { action, operands }: &Node) -> u32 {
        let bits = |operand: usize| self.bits[operands[operand].index()];
        let places = || self.uniform(operands[1]);
        match action {
            Action::Constant(group) => group.iter().fold(0, |all, it| all | it),
            Action::Apply(Op::And) => bits(0) & bits(1),
            Action::Apply(Op::AndNot) => bits(1),
            Action::Apply(Op::Or | Op::Xor | Op::Select) => bits(0) | bits(1),
            Action::Apply(Op::ShiftLeft) if let Some(by) = places() => bits(0).unbounded_shl(by),
            Action::Apply(Op::ShiftRight) if let Some(by) = places() => bits(0).unbounded_shr(by),
            Action::Apply(Op::ShortToDword) => 0xffff,
            _ => u32::MAX,
        }
    }

    /// A value that has the same `wanted` bits, and may take less work.
    fn only(&self, value: Value, wanted: u32) -> Value {
        let lacks = |it: Value| self.bits[it.index()] & wanted == 0;
        let Node { action, operands } = &self.nodes[value.index()];
        match (action, &operands[..]) {
            (Action::Apply(Op::Or), &[a, b]) if lacks(b) => self.only(a, wanted),
            (Action::Apply(Op::Or), &[a, b]) if lacks(a) => self.only(b, wanted),
            (Action::Apply(Op::And), &[a, b])
                if self.uniform(b).is_some_and(|it| wanted & !it == 0) =>
            {
                self.only(a, wanted)
            }
            _ => value,
        }
    }

    /// A mask or a shift by a constant, without the work on bits that it drops.
    fn narrowed(&mut self, op: Op, value: Value, constant: Value) -> Option<Value> {
        let dword = self.uniform(constant)?;
        let wanted = match op {
            Op::And => dword,
            Op::ShiftLeft => u32::MAX.unbounded_shr(dword),
            Op::ShiftRight => u32::MAX.unbounded_shl(dword),
            _ => return None,
        };
        let bits = self.bits[value.index()];
        let simpler = self.only(value, wanted);
        Some(match self.with_constant(value, Op::ShiftLeft) {
            _ if bits & wanted == 0 => self.splat(0),
            _ if op == Op::And && bits & !wanted == 0 => value,
            _ if simpler != value => self.apply(op, &[simpler, constant]),
            Some((inner, places)) if op == Op::ShiftRight && places == constant => {
                let kept = self.splat(u32::MAX.unbounded_shr(dword));
                self.apply(Op::And, &[inner, kept])
            }
            _ => return None,
        })
    }

    fn constant(&self, value: Value) -> Option<Group> {
        match self.nodes[value.index()].action {
            Action::Constant(group) => Some(group),
            _ => None,
        }
    }

    /// The dword that a constant has in every lane.
    fn uniform(&self, value: Value) -> Option<u32> {
        self.constant(value).filter(|it| *it == [it[0]; GROUP]).map(|it| it[0])
    }

    fn apply(&mut self, op: Op, operands: &[Value]) -> Value {
        if operands.iter().all(|&it| self.constant(it).is_some()) {
            let groups: SmallVec<[Group; 3]> =
                operands.iter().filter_map(|&it| self.constant(it)).collect();
            let from: SmallVec<[&[Group]; 3]> = groups.chunks(1).collect();
            let mut result = [[0; GROUP]];
            op.apply(&from, &mut result);
            return self.add(Action::Constant(result[0]), &[]);
        }
        if let &[a, b] = operands
            && op.commutes()
            && self.constant(a).is_some()
        {
            return self.apply(op, &[b, a]);
        }
        if let &[a, b] = operands
            && let Some(narrowed) = self.narrowed(op, a, b)
        {
            return narrowed;
        }
        self.simplified(op, operands).unwrap_or_else(|| self.add(Action::Apply(op), operands))
    }

    /// The same value by fewer operations. A constant that commutes is the last operand.
    fn simplified(&mut self, op: Op, operands: &[Value]) -> Option<Value> {
        use Op::*;
        let (&a, &last) = (operands.first()?, operands.last()?);
        Some(match (op, self.uniform(a), self.uniform(last)) {
            (Select, _, Some(mask)) => operands[usize::from(mask >> 31 != 0)],
            (Select, ..) if a == operands[1] => a,
            (Add | Sub | Or | Xor | ShiftLeft | ShiftRight | ShiftRightSigned, _, Some(0))
            | (Mul, _, Some(1))
            | (ShiftLeft | ShiftRight | ShiftRightSigned, Some(0), _) => a,
            (AndNot | Mul, _, Some(0)) | (Or, _, Some(u32::MAX)) | (AndNot, Some(0), _) => last,
            (And | Or, ..) if a == last => a,
            (AndNot, Some(u32::MAX), _) => self.splat(0),
            (Equal, ..) if a == last => self.splat(u32::MAX),
            (Max { signed: false }, _, Some(0)) => a,
            (Sub, _, Some(constant)) => {
                let negated = self.splat(constant.wrapping_neg());
                self.apply(Add, &[a, negated])
            }
            (Add | And | Or | Xor, _, Some(_)) => {
                let (inner, constant) = self.with_constant(a, op)?;
                let both = self.apply(op, &[constant, last]);
                self.apply(op, &[inner, both])
            }
            (Sub, Some(_), _) => {
                let (inner, constant) = self.with_constant(last, Add)?;
                let both = self.apply(Sub, &[a, constant]);
                self.apply(Sub, &[both, inner])
            }
            _ => return None,
        })
    }

    /// The operands of a value that is this operation with a constant.
    fn with_constant(&self, value: Value, op: Op) -> Option<(Value, Value)> {
        match self.nodes[value.index()] {
            Node { action: Action::Apply(own), ref operands } if own == op => {
                self.constant(operands[1]).map(|_| (operands[0], operands[1]))
            }
            _ => None,
        }
    }

    fn splat(&mut self, dword: u32) -> Value {
        if let Some(&known) = self.splats.get(&dword) {
            return known;
        }
        let value = self.add(Action::Constant([dword; GROUP]), &[]);
        self.splats.insert(dword, value);
        value
    }
}

impl Shape {
    pub(crate) fn dwords(self) -> usize {
        match self {
            Self::Dword => 1,
            Self::Qword => 2,
            Self::Group => GROUP,
        }
    }
}

impl LaneFunction {
    /// The most values that one takes.
    pub const MOST_INPUTS: usize = 72;

    pub fn new(function: impl Fn(&[u32]) -> u32 + Send + Sync + 'static) -> Self {
        Self(Arc::new(function))
    }

    /// Does [`Action::Repair`] to the first of these groups, which are its operands.
    pub(crate) fn repair(&self, operands: &mut [Group]) {
        let [value, rare, active, inputs @ ..] = operands else { return };
        let mut dwords = [0; Self::MOST_INPUTS];
        for lane in (0..GROUP).filter(|&lane| (rare[lane] & active[lane]) >> 31 != 0) {
            dwords.iter_mut().zip(&*inputs).for_each(|(dword, input)| *dword = input[lane]);
            value[lane] = self.0(&dwords[..inputs.len()]);
        }
    }
}

/// It equals only its clones.
impl PartialEq for LaneFunction {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for LaneFunction {}

impl Hash for LaneFunction {
    fn hash<H: Hasher>(&self, state: &mut H) {
        Arc::as_ptr(&self.0).addr().hash(state);
    }
}
