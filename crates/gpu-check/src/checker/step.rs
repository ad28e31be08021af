//! Carries out one thread's instructions.

use gpu_core::FindingKind;
use gpu_lang::ir::{Binary, Op, Position, Type, Value};

use super::heap::{LOCAL, SHARED, offset_of, space_of};
use super::machine::{Halt, Machine, State};
use super::program::{Action, Instruction};
use super::report::Source;
use super::word::Word;

impl Machine<'_> {
    /// Runs a thread until it waits, ends, or has polled for a round of a loop.
    pub(super) fn run_thread(&mut self, rank: usize) -> Result<(), Halt> {
        let code = &self.program.code[..];
        loop {
            self.steps += 1;
            let thread = &mut self.threads[rank];
            let instruction @ &Instruction { ref action, result, ty, .. } = &code[thread.pc as usize];
            let word = match *action {
                Action::Op(Op::Const(bits)) => Word::new(ty, bits),
                Action::Op(Op::Copy(from)) => Word { ty, ..thread.registers[from.0 as usize] },
                Action::Address { object, declares } => {
                    let start = self.objects[object as usize].start;
                    let bytes = self.objects[object as usize].bytes;
                    if declares && space_of(start) == LOCAL {
                        thread.locals.forget(offset_of(start)..offset_of(start + bytes));
                    }
                    Word { tag: object, ..Word::new(ty, start) }
                }
                Action::Jump(to) => {
                    thread.pc = to;
                    continue;
                }
                Action::JumpUnless(condition, to) => {
                    let holds = self.used(rank, condition, "decides a branch") != 0;
                    let pc = &mut self.threads[rank].pc;
                    *pc = if holds { *pc + 1 } else { to };
                    continue;
                }
                Action::Repeat(..) if self.steps > self.step_limit => return Err(self.report_step_limit(rank)),
                Action::Repeat(to, counted) => {
                    if let Some(index) = counted {
                        thread.rounds[index as usize] += 1;
                    }
                    thread.pc = to;
                    match std::mem::take(&mut thread.has_polled) {
                        true => return Ok(()),
                        false => continue,
                    }
                }
                Action::Op(ref op) if op.is_pure() => self.compute(rank, op, ty),
                _ => match self.wait_for(rank, action) {
                    Some(state) => {
                        self.threads[rank].state = state;
                        return Ok(());
                    }
                    None => self.act(rank, instruction)?,
                },
            };
            let thread = &mut self.threads[rank];
            thread.registers[result.0 as usize] = word;
            thread.pc += 1;
        }
    }

    #[inline]
    pub(super) fn word(&self, rank: usize, register: Value) -> Word {
        self.threads[rank].registers[register.0 as usize]
    }

    /// The bits of a value that has to be set, since it does what `purpose` says.
    #[inline]
    pub(super) fn used(&mut self, rank: usize, register: Value, purpose: &'static str) -> u64 {
        let word = self.word(rank, register);
        if word.unset != 0 {
            self.report_unset(rank, word, purpose);
        }
        word.bits
    }

    #[inline]
    fn compute(&mut self, rank: usize, op: &Op, ty: Type) -> Word {
        match *op {
            Op::Position(position, axis) => {
                let extents = match position {
                    Position::ThreadIdx => self.threads[rank].index,
                    Position::BlockIdx => self.block,
                    Position::BlockDim => self.launch.block.into(),
                    Position::GridDim => self.launch.grid.into(),
                };
                return Word::new(ty, extents[usize::from(axis)].into());
            }
            Op::Binary(Binary::Div | Binary::UnsignedDiv | Binary::Rem | Binary::UnsignedRem, _, by)
                if !ty.is_float() && (self.word(rank, by).bits | self.word(rank, by).unset) == 0 =>
            {
                self.report(rank, FindingKind::DivisionByZero, None, |_| "divides an integer by zero".to_owned());
            }
            _ => {}
        }
        let registers = &self.threads[rank].registers;
        Word::compute(op, ty, |register| registers[register.0 as usize])
    }

    /// The state that the thread has to stop in before this instruction, if any.
    #[inline]
    fn wait_for(&mut self, rank: usize, action: &Action) -> Option<State> {
        let needs_lockstep = match *action {
            Action::Op(Op::Load { address, access } | Op::Store { address, access, .. }) => {
                access.volatile && space_of(self.word(rank, address).bits) == SHARED
            }
            Action::Rejoin | Action::Op(Op::ActiveMask) => true,
            Action::Op(ref op) if op.is_barrier() => return Some(State::AtBarrier),
            Action::Op(ref op) if op.is_warp_wide() => return Some(State::AtWarpOperation),
            Action::End => return Some(State::Ended),
            _ => false,
        };
        (needs_lockstep && !std::mem::take(&mut self.threads[rank].is_in_step)).then_some(State::AwaitsLockstep)
    }

    #[inline]
    fn act(&mut self, rank: usize, &Instruction { ref action, ty, place, .. }: &Instruction) -> Result<Word, Halt> {
        match *action {
            Action::Op(Op::Load { address, access }) => return Ok(self.load(rank, address, access, ty)),
            Action::Op(Op::Store { address, value, access }) => self.store(rank, address, value, access),
            Action::Op(ref op @ (Op::Atomic { .. } | Op::AtomicLoad { .. } | Op::CompareExchange { .. })) => {
                return Ok(self.atomic(rank, op, ty));
            }
            Action::Forget => return Ok(Word::unset(ty, self.origin(rank, Source::Result))),
            Action::Op(Op::Clock) => return Ok(Word::new(ty, self.steps)),
            Action::Op(Op::Fence) => self.order.fence(rank, true),
            Action::CommitCopies => self.commit_copies(rank),
            Action::AwaitCopies(spared) => self.await_copies(rank, self.word(rank, spared).bits),
            Action::BlockFence => self.order.fence(rank, false),
            Action::Op(Op::Print(ref values)) => self.print(rank, values),
            Action::Op(Op::Fail(ref message)) => {
                self.report(rank, FindingKind::Assertion, None, |_| message.clone());
                return Err(Halt::Reported);
            }
            Action::Op(Op::Refuse(ref why)) => return Err(Halt::Refused(self.program.module.error(place, why))),
            _ => {}
        }
        Ok(Word::new(ty, 0))
    }
}
