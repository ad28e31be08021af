//! Asks for memory ahead of the loads whose pattern the processor cannot follow, or follows too late.

use gpu_lang::ir::{Op, Position, Type, Value};

use super::Order;
use super::code::{Key, Name};
use super::emitter::Emitter;
use super::lanes::{Facts, Lane, Part};
use super::scalar::Operation;
use crate::vector::analysis::cut::argument_field;
use crate::vector::analysis::strides::Slope;

const LINE: u64 = 64;
/// A loop that steps by this much meets a new page every other round, and the processor's own prefetcher starts afresh
/// on each. Gain: 1.5x on `sgemm_naive`.
const FAR_STEP: u64 = 2048;
/// How far such a loop looks ahead: this many lines, in at most this many rounds.
const LINES_AHEAD: u64 = 48;
const MAX_ROUNDS_AHEAD: u64 = 12;
/// How far a kernel looks ahead whose blocks read one after another. Gain: 1.2x on `reduce` and `scan`.
const BYTES_AHEAD: u64 = 2048;
/// Where each block loops over a little more than that, it looks as far as the same place in the next block.
const MAX_BYTES_AHEAD: u64 = 8192;
/// The longest step of a thread that walks along a row of its own: a strip of four words.
const MAX_WALKING_STEP: i64 = 16;
/// How deep into a stride its operands are followed.
const MAX_DEPTH: u32 = 6;

impl Emitter<'_> {
    /// Prefetches for a load of consecutive elements, of which the part's first is at `first`.
    pub(super) fn prefetch_run(&mut self, load: Value, first: Lane, bytes: u64) -> Option<()> {
        let strides = self.kernel.strides.get(&load).filter(|_| !self.is_rare)?;
        let width = u64::from(self.plan.blocks.shape()?[0]);
        let ahead = match &strides.per_round {
            Some(step) if step.may_reach(FAR_STEP) => {
                let lines = (u64::from(self.plan.gang) * bytes).div_ceil(LINE);
                let rounds = (LINES_AHEAD / lines).clamp(1, MAX_ROUNDS_AHEAD);
                let step = self.spell_slope(step)?;
                self.code.define_early("u64", format!("{rounds} * {step}"), Facts::UNIFORM).to_string()
            }
            _ if !self.reads_on_in_next_block() => return None,
            None if strides.per_block.known() == Some((width * bytes) as i64) => BYTES_AHEAD.to_string(),
            Some(step) if step.constant != 0 && strides.per_block.may_reach(width * bytes) => {
                let block = self.spell_slope(&strides.per_block)?;
                let text = format!("{block} - {BYTES_AHEAD} <= {MAX_BYTES_AHEAD} ? {block} : {BYTES_AHEAD}");
                self.code.define_early("u64", text, Facts::UNIFORM).to_string()
            }
            _ => return None,
        };
        // Neighbouring loads share their lines.
        let start = (first.offset as i64).wrapping_add(LINE as i64 - 1) as u64 & !(LINE - 1);
        let count = (self.lanes as u64 * bytes).saturating_sub(start.wrapping_sub(first.offset)).div_ceil(LINE);
        for line in 0..count {
            let at = Lane { offset: start.wrapping_add(line * LINE), ..first };
            let text = format!("prefetch({} + {ahead}, {});", at.base_alone().text(Type::I64), at.offset as i64);
            self.code.line_once(Key::Text(text.clone()), text);
        }
        Some(())
    }

    /// Whether what follows a gang's elements is read soon after them.
    fn reads_on_in_next_block(&self) -> bool {
        self.plan.order == Order::Rows || self.plan.blocks.shape().is_some_and(|[_, height, depth]| height * depth == 1)
    }

    /// Prefetches for a gather in which each thread walks along a row of its own. The rows of the next gang follow these,
    /// and each round asks for as much of them as it takes of its own. Gain: 1.2x on `lj_force`.
    pub(super) fn prefetch_rows(&mut self, load: Value, at: &Part) -> Option<()> {
        let strides = self.kernel.strides.get(&load).filter(|_| !self.is_rare)?;
        let step = strides.per_round.as_ref()?.known().filter(|step| (1..=MAX_WALKING_STEP).contains(step))? as u64;
        let rounds = self.rounds.filter(|_| strides.per_thread.may_reach(LINE) && !strides.per_thread.follows_data)?;
        let row = self.spell_slope(&strides.per_thread)?;
        let (base, index, scale) = self.as_indices(at)?;
        let gang = u64::from(self.plan.gang);
        let here = format!("{} + i64(int({index}[0])) * {scale}", base.text(Type::I64));
        let next = format!("{here} + {gang} * {row} + {rounds} * {}", (gang - 1) * step);
        for line in 0..(gang * step).div_ceil(LINE) {
            let key = Key::Text(format!("prefetch {index} {rounds} {line}"));
            self.code.line_once(key, format!("prefetch({next}, {});", line * LINE));
        }
        Some(())
    }

    /// The bytes of a step, if they are the same throughout a launch.
    fn spell_slope(&mut self, slope: &Slope) -> Option<Name> {
        let mut text = format!("{}ull", slope.constant as u64);
        for &factor in &slope.factors {
            text += &format!(" * sig({})", self.spell_invariant(factor, MAX_DEPTH)?);
        }
        Some(self.code.define_early("u64", text, Facts::UNIFORM))
    }

    /// An integer that follows from the launch's shape and arguments. The kernel may not have come to it yet.
    fn spell_invariant(&mut self, value: Value, depth: u32) -> Option<String> {
        let ty = Some(self.function.type_of(value)).filter(|ty| matches!(ty, Type::I32 | Type::I64))?;
        let op = self.function.op(value);
        let lane = match *op {
            Op::Const(bits) => Lane::constant(bits),
            Op::Position(position @ (Position::GridDim | Position::BlockDim), axis) => {
                self.position(position, axis.into(), 0).same()?
            }
            Op::Load { address, access } => self.load_argument(ty, argument_field(self.function, address)?, access)?,
            Op::Unary(_, first) | Op::Binary(_, first, _) => {
                let mut operands = Vec::new();
                op.for_each_operand(|operand| operands.push(operand));
                let mut texts = [const { String::new() }; 3];
                for (text, operand) in texts.iter_mut().zip(operands) {
                    *text = self.spell_invariant(operand, depth.checked_sub(1)?)?;
                }
                let operation = Operation { op: op.clone(), ty, from: self.function.type_of(first) };
                return Some(format!("({})", super::spelling::spell(&operation, &texts, None, false)));
            }
            _ => return None,
        };
        Some(lane.text(ty))
    }
}
