//! Finds the operations whose result an adapter could change by flushing subnormals to zero.
//!
//! Most of the proof is about grain: a multiple of 2^-126 is no subnormal float, and sums and products of
//! multiples are multiples. So arithmetic on halves and integers needs no guard, and nor does `1 + x`.

use gpu_lang::ir::{Binary, Function, List, Op, Statement, Type, Unary, Value, Variable, walk};

use crate::survey::evaluated;

/// If the variables' facts have not settled after this many walks, they are given up.
const MAX_ROUNDS: usize = 8;
/// A variable whose facts weaken more often than this is taken to hold anything.
const MAX_WEAKENINGS: u8 = 3;
/// The exponent of the least subnormal half.
const HALF_GRAIN: i32 = -24;
/// Above every exponent, and far from overflow when two are added.
const UNBOUNDED: i32 = 1 << 12;
/// A polynomial's coefficient lies between 2 to this power and its inverse.
const COEFFICIENT_RANGE: i32 = 40;
/// The highest degree of polynomial that is recognised.
const MAX_DEGREE: usize = 32;

/// The layout of a float or a double.
#[derive(Clone, Copy)]
struct Format {
    digits: i32,
    least_normal: i32,
}

impl Format {
    const FLOAT: Self = Self { digits: 24, least_normal: -126 };
    const DOUBLE: Self = Self { digits: 53, least_normal: -1022 };

    fn finest_grain(self) -> i32 {
        self.least_normal - self.digits + 1
    }
}

/// What holds of a value whenever it is finite.
#[derive(Clone, Copy, PartialEq)]
struct Facts {
    /// It is a multiple of 2 to this power.
    grain: i32,
    /// Its magnitude is at least 2 to this power.
    floor: Option<i32>,
    never_negative: bool,
}

impl Facts {
    const ANYTHING: Self = Self::multiple(-UNBOUNDED);
    /// Of an infinity, a NaN, or a variable that nothing has set yet.
    const NEVER_FINITE: Self = Self { grain: UNBOUNDED, floor: Some(UNBOUNDED), never_negative: true };

    const fn multiple(grain: i32) -> Self {
        Self { grain, floor: None, never_negative: false }
    }

    fn constant(x: f64) -> Self {
        if !x.is_finite() {
            return Self::NEVER_FINITE;
        }
        if x == 0.0 {
            return Self { floor: None, ..Self::NEVER_FINITE };
        }
        if x.is_subnormal() {
            return Self::ANYTHING;
        }
        let fraction_bits = Format::DOUBLE.digits - 1;
        let exponent = (x.abs().to_bits() >> fraction_bits) as i32 + Format::DOUBLE.least_normal - 1;
        let zeros = (x.to_bits().trailing_zeros() as i32).min(fraction_bits);
        Self { grain: exponent - fraction_bits + zeros, floor: Some(exponent), never_negative: x > 0.0 }
    }

    /// Of a value that is one or the other. `None` is the least of floors.
    fn either(self, other: Self) -> Self {
        Self {
            grain: self.grain.min(other.grain),
            floor: self.floor.min(other.floor),
            never_negative: self.never_negative && other.never_negative,
        }
    }

    fn negated(self) -> Self {
        Self { never_negative: false, ..self }
    }

    fn times(self, other: Self) -> Self {
        Self {
            grain: self.grain + other.grain,
            floor: self.floor.zip(other.floor).map(|(left, right)| left + right),
            never_negative: self.never_negative && other.never_negative,
        }
    }

    fn plus(self, other: Self, format: Format) -> Self {
        let never_negative = self.never_negative && other.never_negative;
        let floor = self.floor.max(other.floor);
        // Only a term of about its own size can cancel one, and that has no more digits than a fused product.
        let after_cancelling = floor.map_or(-UNBOUNDED, |floor| floor - 2 * format.digits - 1);
        let grain = self.grain.min(other.grain).max(after_cancelling);
        Self { grain, floor: floor.filter(|_| never_negative), never_negative }
    }

    /// Rounding keeps a multiple a multiple, but may take a tiny value to zero.
    fn rounded(self, format: Format) -> Self {
        Self {
            grain: self.grain.clamp(format.finest_grain(), UNBOUNDED),
            floor: self.floor.filter(|floor| *floor >= format.least_normal).map(|floor| floor.min(UNBOUNDED)),
            ..self
        }
    }

    fn is_never_subnormal(self, format: Format) -> bool {
        self.floor.unwrap_or(self.grain).max(self.grain) >= format.least_normal
    }

    /// Whether anything below 2^`excess` times the least normal number is lost when added to it.
    fn absorbs(self, excess: i32, format: Format) -> bool {
        self.floor.is_some_and(|floor| floor > format.least_normal + excess + format.digits + 1)
    }
}

/// For each value of `function`, whether flushing could change it. Without `has_doubles`, they are floats.
pub(super) fn at_risk(function: &Function, has_doubles: bool) -> List<Value, bool> {
    let mut analysis = Analysis {
        function,
        has_doubles,
        values: function.values.table(Facts::ANYTHING),
        variables: function.variables.table((Facts::NEVER_FINITE, 0)),
    };
    if !(0..MAX_ROUNDS).any(|_| analysis.settle()) {
        analysis.variables = function.variables.table((Facts::ANYTHING, 0));
        analysis.settle();
    }
    let is_absorbed = analysis.absorbed();
    let mut risks = function.values.table(false);
    for value in evaluated(function) {
        risks[value] = !analysis.is_safe(value, is_absorbed[value]);
    }
    risks
}

struct Analysis<'a> {
    function: &'a Function,
    has_doubles: bool,
    values: List<Value, Facts>,
    /// Each with the number of times that its facts have weakened.
    variables: List<Variable, (Facts, u8)>,
}

impl Analysis<'_> {
    fn format(&self, value: Value) -> Format {
        if self.function.type_of(value) == Type::F64 && self.has_doubles { Format::DOUBLE } else { Format::FLOAT }
    }

    fn constant(&self, value: Value) -> Option<f64> {
        let Op::Const(bits) = *self.function.op(value) else { return None };
        match self.function.type_of(value) {
            Type::F32 => Some(f32::from_bits(bits as u32).into()),
            Type::F64 if self.has_doubles => Some(f64::from_bits(bits)),
            Type::F64 => Some((f64::from_bits(bits) as f32).into()),
            _ => None,
        }
    }

    /// Walks the function once, and says whether every variable's facts stayed as they were.
    fn settle(&mut self) -> bool {
        let function = self.function;
        let mut is_settled = true;
        walk(&function.body, &mut |statement| match *statement {
            Statement::Eval(value) if function.type_of(value).is_float() => {
                self.values[value] = self.derive(value).rounded(self.format(value));
            }
            Statement::Set(variable, value) => {
                let (old, weakenings) = self.variables[variable];
                let new = old.either(self.values[value]);
                if new != old {
                    let new = if weakenings < MAX_WEAKENINGS { new } else { Facts::ANYTHING };
                    self.variables[variable] = (new, weakenings + 1);
                    is_settled = false;
                }
            }
            _ => {}
        });
        is_settled
    }

    fn product(&self, left: Value, right: Value) -> Facts {
        let product = self.values[left].times(self.values[right]);
        Facts { never_negative: product.never_negative || left == right, ..product }
    }

    fn derive(&self, value: Value) -> Facts {
        use Unary::*;
        let of = |operand: Value| self.values[operand];
        let format = self.format(value);
        match *self.function.op(value) {
            Op::Const(_) => self.constant(value).map_or(Facts::ANYTHING, Facts::constant),
            Op::Get(variable) => self.variables[variable].0,
            Op::Copy(x) | Op::Unary(Rounded | FloatToFloat, x) => of(x),
            Op::Unary(Neg, x) => of(x).negated(),
            Op::Unary(Abs, x) => Facts { never_negative: true, ..of(x) },
            Op::Unary(SignedToFloat | UnsignedToFloat | Floor | Ceil | Trunc | Rint, _) => Facts::multiple(0),
            Op::Unary(HalfToFloat, _) => Facts::multiple(HALF_GRAIN),
            Op::Unary(Sqrt | Rsqrt, _) => {
                Facts { never_negative: true, ..Facts::multiple(format.finest_grain() / 2 - format.digits - 1) }
            }
            Op::Binary(Binary::Add, left, right) => of(left).plus(of(right), format),
            Op::Binary(Binary::Sub, left, right) => of(left).plus(of(right).negated(), format),
            Op::Binary(Binary::Mul, left, right) => self.product(left, right),
            Op::MulAdd(a, b, c) => self.product(a, b).plus(of(c), format),
            Op::Select(_, left, right) => of(left).either(of(right)),
            // An infinity may lose to the other operand, which the facts of both cover.
            Op::Binary(Binary::Min | Binary::Max, left, right) => of(left).either(of(right)),
            _ => Facts::ANYTHING,
        }
    }

    fn is_never_subnormal(&self, value: Value) -> bool {
        !self.function.type_of(value).is_float() || self.values[value].is_never_subnormal(self.format(value))
    }

    /// Whether a subnormal times a polynomial's coefficient is lost beside `value`.
    fn absorbs_products(&self, value: Value) -> bool {
        self.values[value].absorbs(COEFFICIENT_RANGE, self.format(value))
    }

    /// For each value, whether it is only ever added to something that absorbs tiny products.
    fn absorbed(&self) -> List<Value, bool> {
        let mut is_absorbed = self.function.values.table(true);
        walk(&self.function.body, &mut |statement| match *statement {
            Statement::Eval(value) => match *self.function.op(value) {
                Op::Binary(Binary::Add | Binary::Sub, left, right) => {
                    is_absorbed[left] &= self.absorbs_products(right);
                    is_absorbed[right] &= self.absorbs_products(left);
                }
                ref other => other.for_each_operand(|operand| is_absorbed[operand] = false),
            },
            Statement::Set(_, value) => is_absorbed[value] = false,
            _ => {}
        });
        is_absorbed
    }

    fn is_coefficient(&self, value: Value) -> bool {
        self.constant(value).is_some_and(|x| x.abs().log2().abs() < f64::from(COEFFICIENT_RANGE))
    }

    /// If `value` is a coefficient plus `x` times something, gives that something.
    fn horner_step(&self, value: Value, x: Value) -> Option<Value> {
        let product = |term: Value| match *self.function.op(term) {
            Op::Binary(Binary::Mul, left, right) => Some((left, right)),
            _ => None,
        };
        let (left, right) = match *self.function.op(value) {
            Op::MulAdd(a, b, c) if self.is_coefficient(c) => (a, b),
            Op::Binary(Binary::Add | Binary::Sub, term, other) if self.is_coefficient(other) => product(term)?,
            Op::Binary(Binary::Add | Binary::Sub, other, term) if self.is_coefficient(other) => product(term)?,
            _ => return None,
        };
        [(left, right), (right, left)].into_iter().find_map(|(factor, rest)| (factor == x).then_some(rest))
    }

    /// Whether one factor is a polynomial in the other. It is then no subnormal, and is near its constant term
    /// when the other is one.
    fn is_polynomial_term(&self, left: Value, right: Value) -> bool {
        [(left, right), (right, left)].into_iter().any(|(x, polynomial)| {
            let mut steps = std::iter::successors(Some(polynomial), |step| self.horner_step(*step, x)).take(MAX_DEGREE);
            self.is_never_subnormal(polynomial) && steps.any(|step| self.is_coefficient(step))
        })
    }

    fn is_safe(&self, value: Value, is_absorbed: bool) -> bool {
        let is_normal = |value: Value| self.is_never_subnormal(value);
        let absorbs = |operand: Value| self.values[operand].absorbs(0, self.format(operand));
        let flushing_is_lost = |a: Value, b: Value| (is_normal(a) && is_normal(b)) || self.is_polynomial_term(a, b);
        let op = self.function.op(value);
        match *op {
            Op::Binary(Binary::Add | Binary::Sub, left, right) | Op::Compare(_, left, right)
                if absorbs(left) || absorbs(right) =>
            {
                true
            }
            Op::Binary(Binary::Mul, left, right) if is_absorbed && flushing_is_lost(left, right) => true,
            Op::MulAdd(a, b, c) if self.absorbs_products(c) && is_normal(value) && flushing_is_lost(a, b) => true,
            Op::Unary(Unary::NativeLog2, x) => is_normal(x),
            _ => {
                let mut all_normal = is_normal(value);
                op.for_each_operand(|operand| all_normal &= is_normal(operand));
                all_normal
            }
        }
    }
}
