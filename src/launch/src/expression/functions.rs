//! Operators and functions.
//!
//! Transcendental functions come from `libm`, so that a fill is the same on every machine.

use super::error::Error;
use super::value::{Eval, Frame, Scalar, Typed, typed};
use crate::{Element, Number};
use diagnostic::{closest, counted};

type Real = fn(f64) -> f64;

const REAL: [(&str, Real); 16] = [
    ("sqrt", f64::sqrt),
    ("rsqrt", |x| 1.0 / x.sqrt()),
    ("exp", libm::exp),
    ("exp2", libm::exp2),
    ("log", libm::log),
    ("ln", libm::log),
    ("log2", libm::log2),
    ("sin", libm::sin),
    ("cos", libm::cos),
    ("tan", libm::tan),
    ("tanh", libm::tanh),
    ("erf", libm::erf),
    ("floor", f64::floor),
    ("ceil", f64::ceil),
    ("trunc", f64::trunc),
    ("round", f64::round_ties_even),
];

/// A call of each function, in groups with their meaning. Suggestions and the manual come from it.
pub const FUNCTIONS: &[(&[&str], &str)] = &[
    (&["abs(a)", "min(a, b)", "max(a, b)", "clamp(a, low, high)"], "Integers give an integer."),
    (&["pow(a, b)"], "`a ** b`."),
    (&["mod(a, b)"], "The remainder, which unlike that of `%` is never negative."),
    (&["ceil_div(a, b)"], "The quotient of two integers, rounded up."),
    (&["fma(a, b, c)"], "`a * b + c`, rounded once."),
    (&["popcount(a)"], "The ones among the low 64 bits."),
    (
        &["floor(a)", "ceil(a)", "round(a)", "trunc(a)"],
        "`round` takes ties to even. The first three round the exact quotient of `a / b`.",
    ),
    (&["sqrt(a)", "rsqrt(a)"], "The square root, and its reciprocal."),
    (&["exp(a)", "exp2(a)", "log(a)", "ln(a)", "log2(a)"], "`log` and `ln` are both natural."),
    (&["sin(a)", "cos(a)", "tan(a)"], "In radians; `pi` is defined."),
    (&["tanh(a)", "erf(a)"], "As in C."),
    (
        &["sum(k, end, body)", "maximum(k, end, body)", "minimum(k, end, body)"],
        "Over `body`, for each `k` from 0 up to but not including `end`.",
    ),
    (&["sum(k, start, end, body)"], "From `start`; likewise `maximum` and `minimum`."),
    (
        &["random()", "random(low, high)"],
        "From 0 to 1, or from `low` to just below `high`. Two integers give an integer.",
    ),
    (&["randn()"], "Normal, with mean 0 and standard deviation 1."),
    (&["int(a)", "float(a)"], "`int` drops the fraction."),
    (&["f32(a)"], "Rounds or wraps to a type. Each type in the table of types has one."),
    (&["f32_to_bits(a)", "f32_from_bits(a)"], "A value's bits, and back. Each type has these too."),
];

/// Whether `name` is a function of one real number that does not round it.
pub fn is_smooth(name: &str) -> bool {
    let rounds = ["floor", "ceil", "trunc", "round"].contains(&name);
    !rounds && REAL.iter().any(|&(known, _)| known == name)
}

/// Builds the call of an operator or a function.
pub fn apply(name: &str, arguments: Vec<Typed>) -> Result<Typed, Error> {
    let count = arguments.len();
    let mut arguments = arguments.into_iter();
    let built = match [(); 4].map(|()| arguments.next()) {
        [Some(a), None, ..] => unary(name, a)?,
        [Some(a), Some(b), None, _] => binary(name, a, b)?,
        [Some(a), Some(b), Some(c), None] => ternary(name, a, b, c)?,
        _ => None,
    };
    built.ok_or_else(|| {
        let types = Element::NAMES.map(|(name, _)| name);
        let calls = FUNCTIONS.iter().flat_map(|&(calls, _)| calls);
        let known = calls.filter_map(|call| call.split('(').next()).chain(types);
        let is_ceil_div = matches!(name, "cdiv" | "div_ceil" | "div_up");
        Error::Misuse(match is_ceil_div.then_some("ceil_div").or(closest(name, known)) {
            Some(near) if near == name => {
                format!("`{name}` does not take {}", counted(count, "argument"))
            }
            Some(near) => format!("there is no function `{name}`; did you mean `{near}`?"),
            None => format!("there is no function `{name}`"),
        })
    })
}

/// `ceil(a / b)` and its like. Whoever writes that of integers does not want `/` to truncate first.
pub fn rounded_quotient(rounding: &str, parts: Vec<Typed>) -> Result<Typed, Error> {
    let is_whole = parts.iter().all(|part| matches!(part, Typed::Int(_)));
    match rounding {
        "ceil" if is_whole => apply("ceil_div", parts),
        "floor" if is_whole => apply("//", parts),
        _ => {
            let floats = parts.into_iter().map(|part| Typed::Float(part.float())).collect();
            let rounded = apply(rounding, vec![apply("/", floats)?])?;
            if is_whole { apply("int", vec![rounded]) } else { Ok(rounded) }
        }
    }
}

fn map<A: 'static, R: Scalar>(a: Eval<A>, op: impl Fn(A) -> R + Send + Sync + 'static) -> Typed {
    typed(move |frame| op(a(frame)))
}

fn zip<A: 'static, R: Scalar>(
    a: Eval<A>,
    b: Eval<A>,
    op: impl Fn(A, A) -> R + Send + Sync + 'static,
) -> Typed {
    typed(move |frame| op(a(frame), b(frame)))
}

/// An integer operation that can have no answer.
fn partial(a: Eval<i128>, b: Eval<i128>, name: &str, op: fn(i128, i128) -> Option<i128>) -> Typed {
    let name = name.to_owned();
    typed(move |frame: &mut Frame| {
        let a = a(frame);
        let b = b(frame);
        op(a, b).unwrap_or_else(|| {
            frame.fail(Error::Value(format!("`{a} {name} {b}` has no integer value")))
        })
    })
}

fn unary(name: &str, a: Typed) -> Result<Option<Typed>, Error> {
    Ok(Some(match (name, a) {
        ("+", a) | ("int" | "floor" | "ceil" | "trunc" | "round", a @ Typed::Int(_)) => a,
        ("-", Typed::Int(a)) => map(a, i128::wrapping_neg),
        ("-", Typed::Float(a)) => map(a, |x| -x),
        ("abs", Typed::Int(a)) => map(a, i128::wrapping_abs),
        ("abs", Typed::Float(a)) => map(a, f64::abs),
        ("!", a) => map(a.truth(), |x| i128::from(!x)),
        ("~", a) => map(a.int("`~`")?, |x| !x),
        ("popcount", a) => map(a.int("`popcount`")?, |x| i128::from((x as u64).count_ones())),
        ("int", Typed::Float(a)) => map(a, |x| x as i128),
        ("float", a) => Typed::Float(a.float()),
        (_, a) => match REAL.iter().find(|(known, _)| *known == name) {
            Some(&(_, function)) => map(a.float(), function),
            None => return convert(name, a),
        },
    }))
}

/// `TYPE(x)`, `TYPE_from_bits(n)` and `TYPE_to_bits(x)`.
fn convert(name: &str, a: Typed) -> Result<Option<Typed>, Error> {
    let split = |&(prefix, element)| Some((element, name.strip_prefix::<&str>(prefix)?));
    let Some((element, suffix)) = Element::NAMES.iter().find_map(split) else { return Ok(None) };
    let bits: Eval<u64> = match suffix {
        "_from_bits" => {
            let a = a.int(&format!("`{name}`"))?;
            Box::new(move |frame| a(frame) as u64)
        }
        "" | "_to_bits" => Box::new(move |frame| element.encode(a.evaluate(frame))),
        _ => return Ok(None),
    };
    Ok(Some(match suffix {
        "_to_bits" => map(bits, i128::from),
        _ if element.is_float() => map(bits, move |x| element.decode(x).to_f64()),
        _ => map(bits, move |x| i128::decode(element, x)),
    }))
}

fn binary(name: &str, a: Typed, b: Typed) -> Result<Option<Typed>, Error> {
    Ok(match (name, a, b) {
        ("&&" | "and", a, b) => {
            let a = a.truth();
            let b = b.truth();
            Some(typed(move |frame| i128::from(a(frame) && b(frame))))
        }
        ("||" | "or", a, b) => {
            let a = a.truth();
            let b = b.truth();
            Some(typed(move |frame| i128::from(a(frame) || b(frame))))
        }
        (_, Typed::Int(a), Typed::Int(b)) => integers(name, a, b),
        ("^", ..) => {
            return Err(Error::Misuse("`^` is exclusive or, for integers; a power is `**`".into()));
        }
        ("&" | "|" | "<<" | ">>" | "ceil_div", ..) => {
            return Err(Error::Misuse(format!("`{name}` needs integers; convert with `int(...)`")));
        }
        (_, a, b) => floats(name, a.float(), b.float()),
    })
}

fn integers(name: &str, a: Eval<i128>, b: Eval<i128>) -> Option<Typed> {
    Some(match name {
        "+" => zip(a, b, i128::wrapping_add),
        "-" => zip(a, b, i128::wrapping_sub),
        "*" => zip(a, b, i128::wrapping_mul),
        "&" => zip(a, b, |a, b| a & b),
        "|" => zip(a, b, |a, b| a | b),
        "^" => zip(a, b, |a, b| a ^ b),
        "min" => zip(a, b, i128::min),
        "max" => zip(a, b, i128::max),
        "/" => partial(a, b, name, i128::checked_div),
        "%" => partial(a, b, name, i128::checked_rem),
        "//" => partial(a, b, name, floor_divide),
        "mod" => partial(a, b, name, i128::checked_rem_euclid),
        "ceil_div" => partial(a, b, name, |a, b| floor_divide(a.checked_neg()?, b)?.checked_neg()),
        "<<" => partial(a, b, name, |a, b| a.checked_shl(b.try_into().ok()?)),
        ">>" => partial(a, b, name, |a, b| a.checked_shr(b.try_into().ok()?)),
        "pow" => partial(a, b, "**", |a, b| Some(a.wrapping_pow(b.try_into().ok()?))),
        _ => return compare(name, a, b),
    })
}

fn floor_divide(a: i128, b: i128) -> Option<i128> {
    Some(a.checked_div(b)? - i128::from(a % b != 0 && (a < 0) != (b < 0)))
}

fn floats(name: &str, a: Eval<f64>, b: Eval<f64>) -> Option<Typed> {
    Some(match name {
        "+" => zip(a, b, |a, b| a + b),
        "-" => zip(a, b, |a, b| a - b),
        "*" => zip(a, b, |a, b| a * b),
        "/" => zip(a, b, |a, b| a / b),
        "%" => zip(a, b, |a, b| a % b),
        "//" => zip(a, b, |a, b| (a / b).floor()),
        "mod" => zip(a, b, f64::rem_euclid),
        "min" => zip(a, b, f64::min),
        "max" => zip(a, b, f64::max),
        "pow" => zip(a, b, libm::pow),
        _ => return compare(name, a, b),
    })
}

fn compare<T: PartialOrd + 'static>(name: &str, a: Eval<T>, b: Eval<T>) -> Option<Typed> {
    let holds = match name {
        "==" => T::eq,
        "!=" => T::ne,
        "<" => T::lt,
        "<=" => T::le,
        ">" => T::gt,
        ">=" => T::ge,
        _ => return None,
    };
    Some(zip(a, b, move |a, b| i128::from(holds(&a, &b))))
}

fn ternary(name: &str, a: Typed, b: Typed, c: Typed) -> Result<Option<Typed>, Error> {
    fn choose<T: Scalar>(condition: Eval<bool>, yes: Eval<T>, no: Eval<T>) -> Typed {
        typed(move |frame| if condition(frame) { yes(frame) } else { no(frame) })
    }
    Ok(Some(match (name, b, c) {
        ("if", Typed::Int(b), Typed::Int(c)) => choose(a.truth(), b, c),
        ("if", b, c) => choose(a.truth(), b.float(), c.float()),
        ("clamp", b, c) => apply("min", vec![apply("max", vec![a, b])?, c])?,
        ("fma", b, c) => {
            let a = a.float();
            let b = b.float();
            let c = c.float();
            typed(move |frame| a(frame).mul_add(b(frame), c(frame)))
        }
        _ => return Ok(None),
    }))
}

/// Names that stand for a number unless the launch defines them.
pub fn builtin(name: &str) -> Option<Number> {
    (name == "pi").then_some(Number::Float(std::f64::consts::PI))
}

#[test]
fn every_real_function_is_listed() {
    for (name, _) in REAL {
        let call = format!("{name}(a)");
        assert!(FUNCTIONS.iter().any(|(calls, _)| calls.contains(&call.as_str())), "{name}");
    }
}
