//! What is done one lane at a time: atomics, printing and faults.

use gpu_lang::ir::{Atomic, Op, Type, Value};
use gpu_lang::quote;

use super::emitter::Emitter;
use super::lanes::{Facts, Indexed, Part, scalar_type, vector_type};
use super::loads::{HEAVY, element_type};
use crate::vector::analysis::tally::Tally;

impl Emitter<'_> {
    pub(super) fn effect(&mut self, value: Value, op: &Op, ty: Type, part: usize) -> Part {
        self.epoch += 1;
        op.for_each_operand(|operand| self.note_read(operand));
        if op.address().is_some_and(|address| self.memory(address).may_be_shared) {
            self.mirror.forget();
        }
        let is_private = op.address().is_some_and(|address| self.memory(address).is_private);
        let typed = |value: Value| (self.function.type_of(value), self.part(value, part));
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(typed(operand)));
        let tally = self.tally_of(op);
        if let (Op::Atomic { op, .. }, [(_, Part::Same(address)), (_, values)]) = (op, &operands[..]) {
            let function =
                tally.unwrap_or_else(|| format!("atomic_together<{}, {is_private}, {}>", update(*op), scalar_type(ty)));
            let values = self.vector(ty, values);
            let mask = self.vector(Type::Bool, &self.active(part));
            let text = format!("{function}({}, {values}, {mask})", address.text(Type::I64));
            let old = self.code.name(Facts::UNKNOWN);
            self.code.line(format!("{} {old} = {text};", vector_type(ty)));
            self.code.weigh(2 * HEAVY);
            self.note_lane_by_lane(value);
            return Part::Vector(old);
        }
        let call = match op {
            Op::Print(_) => "print".to_owned(),
            Op::Fail(message) => {
                let message = &format!("{message} at {}", self.module.describe(self.code.place));
                operands.push((Type::I32, self.ranks(part)));
                return self.lane_by_lane(Type::Void, &operands, part, |rank| {
                    format!("fail_thread({rank}, {})", quote(message))
                });
            }
            _ => self.atomic_function(op, ty),
        };
        self.note_lane_by_lane(value);
        self.remark(match op {
            Op::Print(_) => "printf goes lane by lane",
            _ if tally.is_some() => "an atomic operation goes lane by lane, with no lock if its buffer is small",
            _ if is_private => "an atomic operation goes lane by lane, with no lock",
            _ => "an atomic operation goes lane by lane, each under a lock",
        });
        self.lane_by_lane(ty, &operands, part, |arguments| format!("{call}({arguments})"))
    }

    /// The function of `access.h` that does an atomic operation for one thread.
    pub(super) fn atomic_function(&mut self, op: &Op, ty: Type) -> String {
        if let Some(tally) = self.tally_of(op) {
            return tally;
        }
        let is_private = op.address().is_some_and(|address| self.memory(address).is_private);
        match *op {
            Op::Atomic { op, .. } => format!("atomic<{}, {is_private}, {}>", update(op), scalar_type(ty)),
            Op::AtomicLoad { bytes, .. } => format!("atomic_load<{}>", element_type(bytes)),
            Op::CompareExchange { bytes, .. } => format!("compare_exchange<{}, {is_private}>", element_type(bytes)),
            _ => unreachable!("an optimised kernel has no {op:?}"),
        }
    }

    /// The `Tally` that does an atomic operation, if it is on the buffer that the kernel counts into.
    fn tally_of(&mut self, op: &Op) -> Option<String> {
        let tally = self.kernel.tally_at(op.address()?)?;
        Some(
            self.code
                .define_early(&tally_type(tally), format!("{{range, {}}}", tally.argument), Facts::UNIFORM)
                .to_string(),
        )
    }

    /// Evaluates a `call` of the operands in each lane that runs, in order.
    fn lane_by_lane(
        &mut self,
        ty: Type,
        operands: &[(Type, Part)],
        part: usize,
        call: impl Fn(&str) -> String,
    ) -> Part {
        let mut arguments = Vec::new();
        for (ty, operand) in operands {
            let mut cells = |ty: Type, part: &Part| {
                let vector = self.vector(ty, part);
                self.code.variable(&format!("Cells<{}>", scalar_type(ty)), vector)
            };
            arguments.push(match *operand {
                Part::Same(lane) => lane.text(*ty),
                Part::Indexed(Indexed { base, index, scale, signed }) if *ty != Type::I32 => {
                    let index = cells(Type::I32, &Part::Vector(index));
                    let sign = if signed { "sig" } else { "" };
                    format!("{} + {sign}({index}[lane]) * {}ull", base.text(Type::I64), scale as u64)
                }
                _ => format!("{}[lane]", cells(*ty, operand)),
            });
        }
        let head = match self.active(part) {
            active if active.known() == Some(1) => "for_every_lane".to_owned(),
            active => format!("for_each_lane(bits_of({}))", self.vector(Type::Bool, &active)),
        };
        let results = (ty != Type::Void).then(|| self.code.variable(&format!("Cells<{}>", scalar_type(ty)), "{}"));
        let assignment = results.map_or(String::new(), |results| format!("{results}[lane] = "));
        self.code.line(format!("{head} {assignment}{};", call(&arguments.join(", "))));
        self.code.weigh(2 * HEAVY);
        let vector =
            |results| Part::Vector(self.code.fresh(vector_type(ty), &format!("{results}.vector()"), Facts::UNKNOWN));
        results.map_or(Part::constant(0), vector)
    }
}

fn tally_type(tally: Tally) -> String {
    format!("Tally<{}, {}>", update(tally.op), scalar_type(tally.ty))
}

/// The fields of its `TallyCode`.
pub(super) fn tally_code(tally: Tally) -> String {
    let ty = tally_type(tally);
    format!("{ty}::merge, {ty}::identities, {}ull, {}", tally.others, tally.argument)
}

/// Its name in `access.h`.
fn update(op: Atomic) -> &'static str {
    match op {
        Atomic::Add => "add",
        Atomic::And => "bit_and",
        Atomic::Or => "bit_or",
        Atomic::Xor => "bit_xor",
        Atomic::Min => "least",
        Atomic::Max => "most",
        Atomic::UnsignedMin => "unsigned_least",
        Atomic::UnsignedMax => "unsigned_most",
        Atomic::Exchange => "exchange",
    }
}
