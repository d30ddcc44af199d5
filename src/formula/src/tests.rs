//! Machine code must give what the interpreter gives, and folding must change no value.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::graph::{Action, Value};
use crate::op::{Op, RealOp};
use crate::*;

const ROWS: u32 = 24;
const LANES: u32 = 128;
const EDGES: [u32; 12] = [
    0,
    1,
    5,
    31,
    32,
    0x3f80_0000,
    0x4020_0000,
    0x4f00_0000,
    0x7f80_0000,
    0x8000_0000,
    0xbfc0_0000,
    u32::MAX,
];

/// Every operation, with its count of operands.
fn operations() -> Vec<(Op, usize)> {
    use Op::*;
    let mut all = vec![(Select, 3)];
    let binary = [Add, Sub, Mul, And, AndNot, Or, Xor, Equal, Greater, ShiftLeft, ShiftRight];
    let more = [ShiftRightSigned, ShiftRight64, Join, Permute, PermuteBytes];
    all.extend(binary.into_iter().chain(more).chain([Shuffle(0x9c)]).map(|op| (op, 2)));
    let to_wider = [IntToSingle, IntToDouble, SingleToDouble, HalfToSingle, ShortToDword];
    let to_narrower = [SingleToInt, DoubleToInt, DoubleToSingle, SingleToHalf, SecondHalf];
    all.extend(to_wider.into_iter().chain(to_narrower).chain([SwapQuarters]).map(|op| (op, 1)));
    for flag in [false, true] {
        let signed = flag;
        let either = [Min { signed }, Max { signed }, Mul64 { signed }, Interleave { last: flag }];
        all.extend(either.map(|op| (op, 2)));
        let real = |op, count| (Real { op, wide: flag }, count);
        let directions =
            [Direction::NearestEven, Direction::Down, Direction::Up, Direction::TowardZero];
        let relations = [Relation::Equal, Relation::Less, Relation::AtMost, Relation::Unordered];
        let plain = [RealOp::Add, RealOp::Sub, RealOp::Mul, RealOp::Div, RealOp::Min, RealOp::Max];
        all.extend(
            directions.map(RealOp::Round).into_iter().chain([RealOp::Sqrt]).map(|op| real(op, 1)),
        );
        all.extend(relations.map(RealOp::Compare).into_iter().chain(plain).map(|op| real(op, 2)));
        all.extend([real(RealOp::Fma, 3); 3]);
    }
    all
}

fn row(number: u32) -> Place {
    Place { area: Area::First, offset: number % ROWS * LANES, index: Some(Index::First) }
}

fn scalar(number: u32) -> Place {
    Place { area: Area::Second, offset: number % 16, index: None }
}

/// A stage made of these choices. Without `folds`, the graph is left as it is written.
fn stage(choices: &[[u32; 5]], rounds: u32, folds: bool) -> Stage {
    let apply = |op, operands: &[Value]| match folds {
        true => Value::apply(op, operands),
        false => Value::of(Action::Apply(op), operands),
    };
    let operations = operations();
    let mut values: Vec<Uint> = (0..ROWS).map(|it| Uint::load(Shape::Group, row(it))).collect();
    values.extend(
        (0..16).map(|it| Uint::load(Shape::Dword, scalar(it))).chain(EDGES.map(Uint::from)),
    );
    values.push(Uint::table(&(0..LANES).collect::<Vec<_>>()));
    let mut stores = Vec::new();
    for &[kind, place, a, b, c] in choices {
        // Every other operand is a recent value, which makes long chains.
        let pick = |it: u32| {
            let among = if it.is_multiple_of(2) { 4 } else { values.len() };
            values[values.len() - 1 - it as usize / 2 % among]
        };
        let operands = [a, b, c].map(pick);
        let (op, count) = operations[kind as usize % operations.len()];
        let mut value = apply(op, &operands.map(|it| it.0)[..count]);
        if let Op::Real { wide, .. } = op {
            // Hosts differ in which NaN they pass on.
            let is_nan =
                apply(Op::Real { op: RealOp::Compare(Relation::Unordered), wide }, &[value; 2]);
            value = apply(Op::Or, &[value, is_nan]);
        }
        let mut value = Uint(value);
        if place.is_multiple_of(7) {
            let masks = [operands[0], operands[1]].map(|it| it.signed().below(0));
            let mix = LaneFunction::new(|it| it[0].rotate_left(3) ^ it[1] ^ it[2]);
            value = value.repaired(masks, mix, &[operands[2], value, operands[0]]);
        }
        values.push(value);
        if place.is_multiple_of(3) {
            stores.push(Store::Value(Shape::Group, row(place / 3), value));
        }
    }
    for (number, value) in (0..).zip(values.iter().rev().take(3)) {
        stores.push(match rounds {
            1 => Store::Value(
                [Shape::Dword, Shape::Qword][number as usize % 2],
                scalar(3 * number),
                *value,
            ),
            4 | 8 => Store::Bits(scalar(2 * number), value.signed().below(0)),
            _ => Store::Value(Shape::Group, row(number), *value),
        });
    }
    let rounds: Vec<_> = (0..rounds).map(|it| [GROUP as u32 * it, 0, 0]).collect();
    Stage::new(Walk { independent: rounds.len(), rounds: rounds.into() }, stores)
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 200,
        ..ProptestConfig::with_cases(150)
    })]

    #[test]
    fn a_routine_gives_what_its_formulas_say(
        choices in prop::collection::vec(prop::collection::vec(any::<[u32; 5]>(), 1..200), 1..3),
        rounds in prop::sample::select(&[1_u32, 4, 8, 16][..]),
        seed in any::<u32>(),
    ) {
        let stages = |folds| with_graph(|| choices.iter().map(|it| stage(it, rounds, folds)).collect());
        let routines = [Routine::interpreted(stages(false)), Routine::new(stages(true))];
        #[cfg(all(target_arch = "x86_64", target_os = "linux"))]
        prop_assert_eq!(routines[1].is_native(), is_x86_feature_detected!("avx2"));
        let [plain, quick] = routines.map(|routine| {
            let dword = |at: u32| match (at ^ seed).wrapping_mul(0x9e37_79b1).rotate_left(15) {
                bits if bits.is_multiple_of(3) => EDGES[bits as usize / 3 % EDGES.len()],
                bits => bits.wrapping_mul(0x85eb_ca6b),
            };
            let mut memory: Vec<u32> = (0..ROWS * LANES + 16).map(dword).collect();
            let (rows, scalars) = memory.split_at_mut((ROWS * LANES) as usize);
            routine.run(rows, scalars);
            memory
        });
        prop_assert_eq!(plain.iter().zip(&quick).position(|(a, b)| a != b), None);
    }

    #[test]
    fn dropping_work_on_unwanted_bits_changes_no_value(
        steps in prop::collection::vec((0..5, any::<[usize; 3]>()), 1..40),
        dwords: [u32; 3],
    ) {
        const CONSTANTS: [u32; 8] = [0, 8, 16, 32, 0xff, 0xffff, 0xffff_0000, u32::MAX];
        let mut expected = dwords.to_vec();
        let routine = with_graph(|| {
            let mut values: Vec<_> = (0..3).map(|it| Uint::load(Shape::Dword, scalar(it))).collect();
            for (kind, [a, b, constant]) in steps {
                let [a, b] = [a, b].map(|it| values.len() - 1 - it % values.len().min(5));
                let constant = CONSTANTS[constant % CONSTANTS.len()];
                let (value, dword) = match kind {
                    0 => (values[a] & constant, expected[a] & constant),
                    1 => (values[a] << constant, expected[a].unbounded_shl(constant)),
                    2 => (values[a] >> constant, expected[a].unbounded_shr(constant)),
                    _ => (values[a] | values[b], expected[a] | expected[b]),
                };
                values.push(value);
                expected.push(dword);
            }
            let place = |offset| Place { area: Area::First, offset, index: None };
            let stores = (0..).zip(values).map(|(at, it)| Store::Value(Shape::Dword, place(at), it));
            Routine::new(vec![Stage::new(Walk::once(), stores)])
        });
        let mut found = vec![0; expected.len()];
        routine.run(&mut found, &mut { dwords });
        prop_assert_eq!(found, expected);
    }

    #[test]
    fn pairs_are_64_bit_integers(a in any::<u64>(), b in any::<u64>(), places in 0..64_u32) {
        let known = |pair: Pair| u64::from(constant(pair.0)) | u64::from(constant(pair.1)) << 32;
        let holds = |mask: Mask| constant(mask.bits()) != 0;
        with_graph(|| {
            let [x, y] = [a, b].map(Pair::from);
            assert_eq!([x + y, x - y, x * y].map(known), [a.wrapping_add(b), a.wrapping_sub(b), a.wrapping_mul(b)]);
            assert_eq!(known(x.shifted_left(places.into())), a << places);
            assert_eq!(known(x.shifted_right(places.into(), false)), a >> places);
            assert_eq!(known(x.shifted_right(places.into(), true)), (a as i64 >> places) as u64);
            assert_eq!([false, true].map(|it| holds(x.below(y, it))), [a < b, (a as i64) < b as i64]);
            let product = i64::from(a as i32) * i64::from(b as i32);
            assert_eq!(known(x.0.signed().widening_mul(y.0.signed())), product as u64);
            for value in [f64::from_bits(a), f64::from_bits(a & !f64::INFINITY.to_bits())] {
                let flushed = if value.is_subnormal() { 0_f64.copysign(value) } else { value };
                assert_eq!(known(Double::from(value).flushed().to_bits()), flushed.to_bits());
            }
        });
    }
}

/// The dword that a folded value has in every lane.
fn constant(value: Uint) -> u32 {
    graph::with_nodes(|nodes| match nodes[value.0.index()].action {
        Action::Constant(group) if group == [group[0]; GROUP] => group[0],
        _ => panic!("it was not folded"),
    })
}

#[test]
#[should_panic(expected = "len")]
fn a_routine_refuses_an_area_that_is_too_short() {
    let store = || Store::Value(Shape::Group, Place { index: None, ..row(1) }, 7.into());
    let routine = with_graph(|| Routine::new(vec![Stage::new(Walk::once(), [store()])]));
    routine.run(&mut [0; LANES as usize + 7], &mut []);
}

#[test]
fn a_stage_that_is_too_full_to_pair_is_still_machine_code() {
    let routine = with_graph(|| {
        let values: Vec<_> = (1..120).map(|it| Uint::load(Shape::Group, row(0)) * it).collect();
        let sum = values.iter().fold(Uint::from(0), |sum, &it| sum + it);
        let mixed = values.iter().fold(sum, |all, &it| all * it);
        let rounds: Vec<_> = (0..16).map(|it| [GROUP as u32 * it, 0, 0]).collect();
        let walk = Walk { independent: rounds.len(), rounds: rounds.into() };
        Routine::new(vec![Stage::new(walk, [Store::Value(Shape::Group, row(1), mixed)])])
    });
    assert_eq!(routine.is_native(), Routine::new(Vec::new()).is_native());
}
