//! The functions and traits that the compiler itself supplies. `prelude/lowered.h` lists them.

use super::frame::Operand;
use super::routines::Source;
use super::types::{Kind, Ty};
use super::{ScopeId, Sema};
use crate::ir::{Atomic, Binary, Op, Type, Unary, Value};
use crate::syntax::Outcome;
use crate::syntax::ast::{Builtin, Cv, Expr, ExprKind, TypeExpr};

impl<'a> Sema<'a> {
    pub(super) fn builtin(&mut self, name: &str, args: &'a [Expr<'a>], scope: ScopeId) -> Outcome<Operand<'a>> {
        let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
        let effect = match (name, args) {
            ("__builtin_inff" | "__builtin_huge_valf", []) => {
                return Ok(self.constant(Ty::FLOAT, f32::INFINITY.to_bits().into()));
            }
            ("__builtin_inf" | "__builtin_huge_val", []) => {
                return Ok(self.constant(Ty::DOUBLE, f64::INFINITY.to_bits()));
            }
            ("__builtin_nanf", [_]) => return Ok(self.constant(Ty::FLOAT, f32::NAN.to_bits().into())),
            ("__builtin_nan", [_]) => return Ok(self.constant(Ty::DOUBLE, f64::NAN.to_bits())),
            ("__builtin_expect" | "__builtin_assume_aligned", [value, ..]) => return self.evaluate(value, scope),
            ("__builtin_assume" | "__builtin_unreachable", _) => return Ok(Operand::VOID),
            ("__ir_barrier_words", []) => {
                return Ok(Operand::value(self.pointer_to(Ty::UNSIGNED), self.barrier_words()));
            }
            ("__ir_shared_number" | "__ir_shared_pointer", [_]) => {
                let anything = self.pointer_to(Ty::VOID.with(Cv::CONST));
                let address = self.pointer_to(Ty::VOID);
                let routine = match name {
                    "__ir_shared_number" => self.made_routine(Source::SharedNumber, &[anything], Ty::UNSIGNED, None),
                    _ => self.made_routine(Source::SharedPointer, &[Ty::UNSIGNED], address, None),
                };
                let args = self.arguments(args, scope)?;
                return self.invoke(routine, None, &args);
            }
            ("__ir_refuse", [Expr { kind: ExprKind::String(why), .. }]) => Op::Refuse(text(why)),
            ("__ir_fail", [Expr { kind: ExprKind::String(why), .. }]) => Op::Fail(text(why)),
            _ => {
                let operands = self.arguments(args, scope)?;
                let scalars: Vec<_> = operands.iter().map(|&operand| self.rvalue(operand)).collect::<Outcome<_>>()?;
                let known = name.strip_prefix("__ir_").and_then(|name| self.operation(name, &scalars));
                let (ty, op) = known
                    .ok_or_else(|| self.failure(format!("no `{name}` takes ({})", self.describe_all(&operands))))?;
                if !ty.is(Ty::VOID) {
                    let ir_type = self.ir_type(ty);
                    return Ok(Operand::value(ty, self.frame.code.emit(ir_type, op)));
                }
                op
            }
        };
        self.frame.code.effect(effect);
        Ok(Operand::VOID)
    }

    fn operation(&self, name: &str, args: &[(Ty, Value)]) -> Option<(Ty, Op)> {
        use Type::{Bool, F32, F64, I32, I64, Ptr};
        let types: Vec<_> = args.iter().map(|(ty, _)| self.ir_type(*ty)).collect();
        let [a, b, c] = [0, 1, 2].map(|index| args.get(index).map_or(Value(0), |(_, value)| *value));
        let first = args.first().map_or(Ty::VOID, |(ty, _)| *ty);
        let is_unsigned = self.number(first).is_some_and(|number| !number.is_signed());
        let unary = |op| (first, Op::Unary(op, a));
        Some(match (name, &types[..]) {
            ("sqrt", [F32 | F64]) => unary(Unary::Sqrt),
            ("rsqrt", [F32 | F64]) => unary(Unary::Rsqrt),
            ("abs", [F32 | F64]) => unary(Unary::Abs),
            ("floor", [F32 | F64]) => unary(Unary::Floor),
            ("ceil", [F32 | F64]) => unary(Unary::Ceil),
            ("trunc", [F32 | F64]) => unary(Unary::Trunc),
            ("rint", [F32 | F64]) => unary(Unary::Rint),
            ("rounded", [F32 | F64]) => unary(Unary::Rounded),
            ("native_exp2", [F32]) if self.target.is_gpu => unary(Unary::NativeExp2),
            ("native_log2", [F32]) if self.target.is_gpu => unary(Unary::NativeLog2),
            ("native_sin", [F32]) if self.target.is_gpu => unary(Unary::NativeSin),
            ("native_cos", [F32]) if self.target.is_gpu => unary(Unary::NativeCos),
            ("count_ones", [I32]) => unary(Unary::CountOnes),
            ("leading_zeros", [I32]) => unary(Unary::LeadingZeros),
            ("reverse_bits", [I32]) => unary(Unary::ReverseBits),
            ("half_to_float", [I32]) => (Ty::FLOAT, Op::Unary(Unary::HalfToFloat, a)),
            ("float_to_half", [F32]) => (Ty::UNSIGNED, Op::Unary(Unary::FloatToHalf, a)),
            ("fma", [F32, F32, F32] | [F64, F64, F64]) => (first, Op::MulAdd(a, b, c)),
            ("dot_pairs", [I32, I32]) => (Ty::UNSIGNED, Op::Binary(Binary::DotPairs, a, b)),
            ("mul_high", [I32, I32]) => (Ty::UNSIGNED, Op::Binary(Binary::UnsignedMulHigh, a, b)),
            ("min" | "max", [I32 | I64 | F32 | F64, _]) if first == args[1].0 => {
                let ops =
                    if is_unsigned { [Binary::UnsignedMin, Binary::UnsignedMax] } else { [Binary::Min, Binary::Max] };
                (first, Op::Binary(ops[usize::from(name == "max")], a, b))
            }
            ("select", [Bool, _, _]) if args[1].0 == args[2].0 => (args[1].0, Op::Select(a, b, c)),
            ("barrier", []) => (Ty::VOID, Op::Barrier),
            ("barrier_count", [Bool]) => (Ty::UNSIGNED, Op::BarrierCount(a)),
            ("tile_barrier", [I32]) => (Ty::VOID, Op::TileBarrier(a)),
            ("warp_barrier", [I32]) => (Ty::VOID, Op::WarpBarrier(a)),
            ("shuffle", [I32, I32, I32]) => (Ty::UNSIGNED, Op::Shuffle { mask: a, value: b, lane: c }),
            ("ballot", [I32, Bool]) => (Ty::UNSIGNED, Op::Ballot { mask: a, vote: b }),
            ("match", [I32, I32]) => (Ty::UNSIGNED, Op::Match { mask: a, value: b }),
            ("active_mask", []) => (Ty::UNSIGNED, Op::ActiveMask),
            (_, [I32, I32, I32, I32, I32, I32, F32, F32, F32, F32]) if self.target.matrix_units => {
                let sum = name.strip_prefix("matrix_product_")?.parse().ok().filter(|sum| *sum < 4)?;
                (Ty::FLOAT, Op::MatrixProduct { operands: args.iter().map(|(_, value)| *value).collect(), sum })
            }
            ("grid_barrier", []) => (Ty::VOID, Op::GridBarrier),
            ("fence", []) => (Ty::VOID, Op::Fence),
            ("clock", []) => (Ty::LONG, Op::Clock),
            (_, [Ptr, ..]) => return self.atomic(name.strip_prefix("atomic_")?, args),
            _ => return None,
        })
    }

    fn atomic(&self, name: &str, args: &[(Ty, Value)]) -> Option<(Ty, Op)> {
        let (&(pointer, address), rest) = args.split_first()?;
        let ty = self.pointee(pointer)?.bare();
        let number =
            self.number(ty).filter(|number| number.size() >= 2 && rest.iter().all(|(other, _)| *other == ty))?;
        let bytes = number.size() as u8;
        let is_signed = number.is_signed();
        let op = match (name, rest) {
            ("add", &[(_, value)]) if bytes >= 4 => return Some((ty, Op::Atomic { op: Atomic::Add, address, value })),
            _ if number.is_float() || (bytes == 2 && is_signed) => return None,
            ("load", []) => return Some((ty, Op::AtomicLoad { address, bytes })),
            ("cas", &[(_, expected), (_, value)]) => {
                return Some((ty, Op::CompareExchange { address, expected, value, bytes }));
            }
            ("and", _) => Atomic::And,
            ("or", _) => Atomic::Or,
            ("xor", _) => Atomic::Xor,
            ("exchange", _) => Atomic::Exchange,
            ("min", _) => [Atomic::UnsignedMin, Atomic::Min][usize::from(is_signed)],
            ("max", _) => [Atomic::UnsignedMax, Atomic::Max][usize::from(is_signed)],
            _ => return None,
        };
        match *rest {
            [(_, value)] if bytes >= 4 => Some((ty, Op::Atomic { op, address, value })),
            _ => None,
        }
    }

    /// As on a GPU, `printf` gives the number of its arguments.
    pub(super) fn print(&mut self, args: &[Operand<'a>]) -> Outcome<Operand<'a>> {
        let format = self.pointer_to(Ty::CHAR.with(Cv::CONST));
        let mut values = Vec::new();
        for (index, &arg) in args.iter().enumerate() {
            let (ty, value) = if index == 0 { (format, self.pass(arg, format)?) } else { self.rvalue(arg)? };
            values.push(self.convert_scalar(value, ty, self.promoted(ty))?);
        }
        self.frame.code.effect(Op::Print(values));
        Ok(self.constant(Ty::INT, args.len().saturating_sub(1) as u64))
    }

    pub(super) fn type_trait(
        &mut self,
        name: &str,
        written: &'a [&'a TypeExpr<'a>],
        scope: ScopeId,
    ) -> Outcome<Operand<'a>> {
        let types: Vec<_> = written.iter().map(|ty| self.resolve_type(ty, scope)).collect::<Outcome<_>>()?;
        let holds = match (name, &types[..]) {
            ("__is_same", [a, b]) => a == b,
            ("__is_base_of", &[base, derived]) => self.base_within(derived, base)?.is_some(),
            ("__is_enum", &[ty]) => self.enum_of(ty).is_some(),
            (_, &[ty]) => match self.kind(if name.contains("is_class") || name.contains("is_union") {
                ty
            } else {
                self.innermost(ty)
            }) {
                Kind::Class(class) => self.class_trait(name, class)?,
                Kind::Builtin(Builtin::Void) | Kind::Reference { .. } | Kind::Function { .. } => false,
                _ => !matches!(name, "__is_class" | "__is_union" | "__is_empty"),
            },
            _ => return self.fail(format!("`{name}` does not take {} types", types.len())),
        };
        Ok(self.constant(Ty::BOOL, holds.into()))
    }

    fn class_trait(&mut self, name: &str, id: super::ClassId) -> Outcome<bool> {
        self.complete(id)?;
        let class = &self.classes[id];
        let is_trivial = class.is_trivially_copyable() && class.has_implicit_default && !class.nontrivial.default;
        let with_fields = class.ancestors.iter().filter(|base| !self.classes[base.class].fields.is_empty()).count();
        let is_standard = with_fields + usize::from(!class.fields.is_empty()) <= 1 && !class.layout.is_dynamic;
        Ok(match name {
            "__is_class" => !class.is_union,
            "__is_union" => class.is_union,
            "__is_empty" => class.is_empty() && !class.is_union,
            "__is_trivially_copyable" => class.is_trivially_copyable(),
            "__is_trivial" => is_trivial,
            "__is_standard_layout" => is_standard,
            _ => is_trivial && is_standard,
        })
    }
}
