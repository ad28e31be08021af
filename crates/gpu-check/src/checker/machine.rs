//! One launch. Blocks run in order, and a block's threads take turns.

use gpu_core::{Dim3, Error, Launch, Result, Signature};
use gpu_lang::ir::Type;
use rustc_hash::FxHashMap;

use super::copies::Copies;
use super::heap::{SHARED, Spaces, offset_of, space_of};
use super::order::{Order, WARP};
use super::program::{Object, ObjectId, Pc, Program, reserve};
use super::races::History;
use super::report::Report;
use super::word::{Scratch, Word, read};

/// After this many rounds in which some lanes only poll, those that wait for them to rejoin go on alone.
const PATIENCE: u32 = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    Ready,
    /// Each of these is at the instruction that it waits at.
    AtBarrier,
    AtWarpOperation,
    AwaitsLockstep,
    Ended,
}

pub(super) struct Thread {
    pub(super) state: State,
    pub(super) pc: Pc,
    /// Whether its turn has come for the instruction that it awaited lockstep at.
    pub(super) is_in_step: bool,
    /// Whether it has read an atomic in this round of a loop, and so may be waiting for another thread.
    pub(super) has_polled: bool,
    /// How often it has gone round each of the program's loops.
    pub(super) rounds: Vec<u64>,
    /// Its last access that others could see, since it last met any.
    pub(super) last_effect: Option<Pc>,
    pub(super) index: [u32; 3],
    pub(super) registers: Vec<Word>,
    pub(super) locals: Scratch,
    pub(super) copies: Copies,
    /// Its own copy, once it writes one.
    pub(super) arguments: Option<Scratch>,
}

/// Why a launch ends early.
pub(super) enum Halt {
    Reported,
    Refused(Error),
}

pub(super) struct Machine<'a> {
    pub(super) program: &'a Program,
    pub(super) launch: Launch,
    pub(super) objects: Vec<Object>,
    pub(super) spaces: &'a mut Spaces,
    pub(super) arguments: Scratch,
    /// The space in which a kernel that runs in phases saves all that it holds, set or not.
    pub(super) phase_state: Option<u32>,
    pub(super) shared: Scratch,
    pub(super) histories: FxHashMap<u32, History>,
    pub(super) order: Order,
    pub(super) threads: Vec<Thread>,
    pub(super) block: [u32; 3],
    pub(super) steps: u64,
    pub(super) step_limit: u64,
    pub(super) report: Report,
}

/// The coordinates of the item with this rank.
pub(super) fn coordinates(rank: u32, Dim3 { x, y, .. }: Dim3) -> [u32; 3] {
    [rank % x, rank / x % y, rank / x / y]
}

impl<'a> Machine<'a> {
    /// An argument is its cell and, if it is a buffer, that buffer's length.
    pub(super) fn new(
        program: &'a Program,
        signature: &Signature,
        spaces: &'a mut Spaces,
        launch: Launch,
        arguments: &[(&[u8], Option<usize>)],
    ) -> Result<Self> {
        let mut extents = [launch.grid, launch.block].into_iter().flat_map(<[u32; 3]>::from);
        if extents.try_fold(1u32, u32::checked_mul).is_none() {
            let problem = format!("the checker takes at most {} threads", u32::MAX);
            return Err(Error::InvalidLaunch { kernel: program.kernel().name.clone(), problem });
        }
        let mut objects = program.objects.clone();
        let mut shared_bytes = program.shared_bytes;
        if let Some(dynamic) = program.dynamic_shared {
            objects[dynamic].start = reserve(SHARED, &mut shared_bytes, launch.shared_bytes, 1024);
            objects[dynamic].bytes = launch.shared_bytes.into();
        }
        let mut image = Scratch::new(program.argument_bytes);
        for ((object, &(cell, view)), param) in program.arguments.clone().zip(arguments).zip(signature.params()) {
            let at = offset_of(objects[object].start);
            for (at, &byte) in (at..).zip(cell) {
                image.store(at..at + 1, Word::new(Type::I32, byte.into()));
            }
            if let Some(pointee) = param.pointee.filter(|_| view.is_some() || read(cell) == 0) {
                let name = param.name.clone();
                let start = read(cell);
                let bytes = view.unwrap_or(0) as u64;
                image.store(at..at + 8, Word { tag: objects.len() as ObjectId, ..Word::new(Type::Ptr, start) });
                objects.push(Object { name, start, bytes, element: pointee.size as u64, ..Object::default() });
            }
        }
        let thread = |rank| Thread {
            state: State::Ready,
            pc: 0,
            is_in_step: false,
            has_polled: false,
            rounds: vec![0; program.loops.len()],
            last_effect: None,
            index: coordinates(rank, launch.block),
            registers: vec![Word::new(Type::Void, 0); program.registers.max(1)],
            locals: Scratch::new(program.local_bytes),
            copies: Copies::default(),
            arguments: None,
        };
        let threads: Vec<_> = (0..launch.block.x * launch.block.y * launch.block.z).map(thread).collect();
        Ok(Self {
            program,
            launch,
            objects,
            spaces,
            arguments: image,
            phase_state: program.kernel().phase_state.map(|param| space_of(read(arguments[param as usize].0))),
            shared: Scratch::new(shared_bytes),
            histories: FxHashMap::default(),
            order: Order::new(threads.len()),
            threads,
            block: [0; 3],
            steps: 0,
            step_limit: 0,
            report: Report::default(),
        })
    }

    pub(super) fn run(mut self, step_limit: u64) -> Result<()> {
        self.step_limit = step_limit;
        self.check_static_shared();
        let Dim3 { x, y, z } = self.launch.grid;
        match (0..x * y * z).try_for_each(|rank| self.run_block(rank)) {
            Err(Halt::Refused(error)) => Err(error),
            _ => self.report.finish(),
        }
    }

    fn run_block(&mut self, rank: u32) -> Result<(), Halt> {
        self.block = coordinates(rank, self.launch.grid);
        self.steps = 0;
        self.order.start_block(rank * self.threads.len() as u32);
        self.shared.forget(0..self.shared.bytes.len());
        self.histories.remove(&SHARED);
        self.report.forget_origins();
        for thread in &mut self.threads {
            thread.state = State::Ready;
            thread.pc = 0;
            thread.last_effect = None;
            thread.arguments = None;
            thread.rounds.fill(0);
            thread.copies = Copies::default();
        }
        let mut starved = vec![0; self.threads.len().div_ceil(WARP)];
        while self.threads.iter().any(|thread| thread.state != State::Ended) {
            let mut has_moved = false;
            for (warp, starved) in starved.iter_mut().enumerate() {
                has_moved |= self.run_warp(warp, starved)?;
            }
            if !(self.open_tile_barriers() || has_moved) {
                self.break_deadlock();
            }
        }
        if self.order.is_spent() {
            let problem = "it has too many barriers and fences to check".to_owned();
            return Err(Halt::Refused(Error::InvalidLaunch { kernel: self.program.kernel().name.clone(), problem }));
        }
        Ok(())
    }

    /// Runs a warp until it waits for another, and says whether it did anything.
    fn run_warp(&mut self, warp: usize, starved: &mut u32) -> Result<bool, Halt> {
        let ranks = warp * WARP..self.threads.len().min((warp + 1) * WARP);
        let mut has_moved = false;
        loop {
            for rank in ranks.clone() {
                if self.threads[rank].state == State::Ready {
                    self.run_thread(rank)?;
                    has_moved = true;
                }
            }
            let has = |state| self.threads[ranks.clone()].iter().any(|thread| thread.state == state);
            let polls = has(State::Ready);
            let awaits_lockstep = has(State::AwaitsLockstep);
            let has_met = self.finish_warp_operations(ranks.clone());
            if polls {
                *starved = if awaits_lockstep { *starved + 1 } else { 0 };
                if *starved >= PATIENCE {
                    while self.advance_lockstep(ranks.clone()) {}
                    *starved = 0;
                }
                return Ok(true);
            }
            if !has_met && !self.advance_lockstep(ranks.clone()) {
                return Ok(has_moved);
            }
        }
    }
}
