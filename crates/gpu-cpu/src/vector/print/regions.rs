//! The control flow of a whole block. Each region between barriers is a loop over the block's gangs.
//!
//! While all the threads agree, a scope or loop that holds a barrier is plain C++ around those loops.
//! Once they may not, each gang's mask is kept in memory, and code runs for as long as any lane is on.

use std::collections::BTreeMap;

use gpu_lang::ir::{Binary, Compare, Op, Statement, Type, Value, Variable, walk};
use rustc_hash::FxHashMap;

use super::Order;
use super::code::Name;
use super::control::{Frame, Level, is_constant};
use super::emitter::{Emitter, Mask};
use super::lanes::{Facts, Lane, Part};
use super::scalar::Operation;
use crate::vector::analysis::cut::is_between_regions;
use crate::vector::analysis::liveness::Site;
use crate::vector::shape::Blocks;

#[derive(Default)]
pub(super) struct Regions {
    /// The index of the frame of the region being emitted. Those before it are the block's.
    pub(super) frame: usize,
    /// The size so far of what each gang keeps between regions.
    pub(super) record_bytes: u64,
    /// Whether the masks in the records say which lanes run. Otherwise all that exist do.
    is_masked: bool,
    /// Where in a record the masks are: those that run, and those that wait at the end of each frame.
    running: Vec<u64>,
    waiting: FxHashMap<usize, Vec<u64>>,
    saved: FxHashMap<Variable, Vec<u64>>,
    /// The variables that are held once for the block.
    block_wide: FxHashMap<Variable, Vec<Name>>,
    /// What this region sets of those, each with the copy that takes its new value. Every gang starts from the old one.
    commits: Vec<(Name, Name, Name)>,
    /// The frames that the whole block may leave this region for, and the variable that says which.
    leaves: Vec<usize>,
    leaving: Option<Name>,
    /// The only gang that has anything to do in this region, if there is one.
    pub(super) only_gang: Option<u32>,
    /// The votes at a counting barrier so far.
    pub(super) tally: Option<Name>,
}

impl<'a> Emitter<'a> {
    /// Emits all that the function does.
    pub(super) fn each_block(&mut self) {
        self.code.open(match self.plan.order {
            Order::Blocks => "for_each_run(1)".to_owned(),
            Order::Rows => "for_each_run(~0u)".to_owned(),
            Order::Abreast => format!("for_each_run({})", self.plan.gang),
            Order::Fallback => "for (bool is_due = true; is_due; is_due = false)".to_owned(),
        });
        if self.plan.order == Order::Abreast {
            self.measures.falls_back = true;
            self.code.open(format!("if (run.length < {})", self.plan.gang));
            self.code.line("for_each_block_of_run fall_back(range, block, 0, threads);");
            self.code.line("continue;");
            self.code.close();
        }
        if matches!(self.plan.order, Order::Blocks | Order::Abreast) {
            self.code.line("const Block block = run.first;");
        }
        self.kernel_body();
        self.code.close();
    }

    fn kernel_body(&mut self) {
        if self.kernel.is_cut {
            self.regions.running = self.reserve("M", self.parts);
            self.regions.tally = Some(self.code.variable_early("u32"));
            if self.has_divergent_scope() {
                self.for_each_gang(|this| {
                    let present = this.present();
                    this.save_mask(&this.regions.running.clone(), &present);
                });
            }
        }
        let body = &self.function.body;
        if self.kernel.is_cut { _ = self.outer_block(body) } else { _ = self.region(body) }
    }

    fn has_divergent_scope(&self) -> bool {
        let mut found = false;
        walk(&self.function.body, &mut |statement| {
            found |= matches!(statement, Statement::Scope { label, .. } if self.assumed.levels.contains_key(label))
                && is_between_regions(self.function, statement);
        });
        found
    }

    /// Makes room in the record for `count` values of a C++ type.
    fn reserve(&mut self, ty: &str, count: usize) -> Vec<u64> {
        let register = 4 * self.lanes as u64;
        let size = match ty {
            "M" if self.lanes == 16 => 2,
            "M" | "I" | "F" => register,
            "L" | "D" => 2 * register,
            _ => 8,
        };
        let start = self.regions.record_bytes.next_multiple_of(size.min(register));
        self.regions.record_bytes = start + size * count as u64;
        (0..count as u64).map(|index| start + index * size).collect()
    }

    fn for_each_gang(&mut self, body: impl FnOnce(&mut Self)) {
        let size = self.plan.gang;
        let gangs = match (self.regions.only_gang, self.plan.blocks) {
            _ if self.plan.gangs() == 1 => String::new(),
            (Some(gang), _) => format!("for_each_gang({gang}, {})", gang + 1),
            _ if self.plan.order == Order::Fallback && !self.kernel.is_cut => {
                format!("for_each_gang(first_rank / {size}, end_rank / {size})")
            }
            (_, Blocks::Exactly(_)) => format!("for_each_gang(0, {})", self.plan.gangs()),
            _ => "for_each_gang(0, gangs)".to_owned(),
        };
        self.code.open(if self.plan.order == Order::Rows { gangs + " for_each_block_of_run" } else { gangs });
        self.epoch += 1;
        body(self);
        self.code.close();
    }

    /// The lanes of the gang that are threads of the block.
    fn present(&mut self) -> Mask {
        let threads = match self.plan.blocks {
            Blocks::Exactly(shape) => Lane::constant(shape.iter().product::<u32>().into()),
            Blocks::WholeWarps => return vec![Part::constant(1); self.parts],
            Blocks::Any => Lane::named(self.code.define_early("u32", "threads".to_owned(), Facts::UNIFORM)),
        };
        let parts = 0..self.parts;
        let below = |part| {
            let ranks = self.ranks(part);
            self.apply(&Operation::compare(Compare::UnsignedLess, Type::I32), &[&ranks, &Part::Same(threads)])
        };
        parts.map(below).collect()
    }

    fn load_mask(&mut self, offsets: &[u64]) -> Mask {
        offsets
            .iter()
            .map(|at| Part::Vector(self.code.fresh("M", &format!("load<M>(record + {at})"), Facts::UNKNOWN)))
            .collect()
    }

    fn save_mask(&mut self, offsets: &[u64], mask: &[Part]) {
        for (at, part) in offsets.iter().zip(mask) {
            let part = self.vector(Type::Bool, part);
            self.code.line(format!("store(record + {at}, {part});"));
        }
    }

    /// Adds these lanes to a mask in the record.
    fn add_to_mask(&mut self, offsets: &[u64], more: &[Part]) {
        let old = self.load_mask(offsets);
        let union: Vec<_> =
            old.iter().zip(more).map(|(old, more)| self.binary(Binary::Or, Type::Bool, old, more)).collect();
        self.save_mask(offsets, &union);
    }

    /// Returns whether any thread can reach the end of the block.
    fn outer_block(&mut self, mut block: &'a [Statement]) -> bool {
        while let Some(statement) = block.first() {
            let length = block.iter().take_while(|statement| !is_between_regions(self.function, statement)).count();
            let goes_on = match statement {
                _ if length > 0 => self.region(&block[..length]),
                Statement::Scope { label, body } => {
                    let frame = Frame { end: self.code.label(), ..self.scope_frame(*label) };
                    self.outer_scope(frame, body)
                }
                Statement::Loop { body, .. } => self.outer_loop(statement, body),
                Statement::Eval(barrier) => self.barrier(*barrier),
                _ => true,
            };
            if !goes_on {
                return false;
            }
            block = &block[length.max(1)..];
        }
        true
    }

    fn outer_scope(&mut self, frame: Frame<'a>, body: &'a [Statement]) -> bool {
        let index = self.frames.len();
        let was_masked = self.regions.is_masked;
        let waiting = (frame.level > Level::Block).then(|| self.reserve("M", self.parts));
        self.regions.waiting.insert(index, waiting.clone().unwrap_or_default());
        if let Some(waiting) = &waiting {
            self.for_each_gang(|this| this.save_mask(waiting, &vec![Part::constant(0); waiting.len()]));
        }
        self.frames.push(frame);
        self.code.open("");
        let falls_through = self.outer_block(body);
        self.code.close();
        let frame = self.pop_frame();
        if let Some(waiting) = &waiting {
            self.for_each_gang(|this| {
                let arrived = this.load_mask(waiting);
                this.add_to_mask(&this.regions.running.clone(), &arrived);
            });
        }
        self.regions.is_masked = was_masked || frame.has_leaked;
        falls_through || frame.is_reached
    }

    fn outer_loop(&mut self, site: Site, body: &'a [Statement]) -> bool {
        let is_leaky = self.assumed.divergent_loops.contains(&(site, false));
        self.regions.is_masked |= is_leaky;
        self.frames.push(Frame::default());
        self.code.open("for (;;)");
        // With no lane on, nothing would ever take the loop's exit.
        if self.regions.is_masked {
            let union = self.code.variable("M", "{}");
            self.for_each_gang(|this| {
                let running = this.load_mask(&this.regions.running.clone());
                let running = this.combine(Binary::Or, &running);
                let running = this.vector(Type::Bool, &running);
                this.code.line(format!("{union} |= {running};"));
            });
            self.code.line(format!("if (!any({union})) break;"));
        }
        self.loop_depth += 1;
        self.outer_block(body);
        self.loop_depth -= 1;
        self.code.close();
        if self.pop_frame().has_leaked && !is_leaky {
            self.assumed.divergent_loops.insert((site, false));
            self.assumed.were_wrong = true;
        }
        false
    }

    fn barrier(&mut self, barrier: Value) -> bool {
        if let Some((&count, tally)) = self.kernel.counts.get(&barrier).zip(self.regions.tally) {
            let any_count = Lane::named(self.code.name(Facts::UNIFORM));
            self.admit(count, Some(&vec![any_count; self.plan.gang as usize]), false);
            for name in self.block_wide(count) {
                self.code.assign(name, tally);
            }
            self.code.assign(tally, 0);
        }
        true
    }

    fn block_wide(&mut self, variable: Variable) -> Vec<Name> {
        let (ty, count) = self.holders(variable);
        let names = self.regions.block_wide.entry(variable).or_default();
        names.resize_with(count, || self.code.variable_early(ty));
        names.clone()
    }

    /// Runs statements that hold no barrier in every gang, and returns whether any thread reaches their end.
    fn region(&mut self, block: &'a [Statement]) -> bool {
        let mut is_set = BTreeMap::new();
        walk(block, &mut |statement| match statement {
            Statement::Set(variable, _) => _ = is_set.insert(*variable, true),
            Statement::Eval(value) => {
                if let Op::Get(variable) = self.function.op(*value) {
                    is_set.entry(*variable).or_insert(false);
                }
            }
            _ => {}
        });
        self.code.open("");
        self.regions.leaving = Some(self.code.variable("u32", 0));
        let mut updates = FxHashMap::default();
        for (&variable, _) in is_set.iter().filter(|(_, is_set)| **is_set) {
            if self.crosses(variable) && self.assumed.shapes[&variable].is_block_wide() {
                let ty = self.holders(variable).0;
                let names = self.block_wide(variable);
                updates.insert(variable, names.iter().map(|old| self.code.variable(ty, old)).collect());
            }
        }
        let mut goes_on = false;
        self.regions.only_gang = self.only_busy_gang(block);
        self.for_each_gang(|this| goes_on = this.region_in_gang(block, &is_set, &updates));
        self.regions.only_gang = None;
        for (_, update, name) in std::mem::take(&mut self.regions.commits) {
            self.code.assign(name, update);
        }
        for target in std::mem::take(&mut self.regions.leaves) {
            self.jump(target, &format!("if ({} == {}) ", self.leaving(), target + 1));
        }
        self.code.close();
        goes_on
    }

    /// The gang that all the busy threads of a region are in. Its masks are then constants.
    fn only_busy_gang(&self, region: &[Statement]) -> Option<u32> {
        let ranks = self.kernel.busy.get(&(region.first()? as Site))?;
        let gang = ranks.start() / self.plan.gang;
        // What leaves the region concerns the other gangs too.
        let mut exits = false;
        walk(region, &mut |statement| {
            exits |= matches!(statement, Statement::Exit(label) if self.frames.iter().any(|frame| frame.label == Some(*label)));
        });
        (gang == ranks.end() / self.plan.gang && !exits).then_some(gang)
    }

    fn leaving(&self) -> Name {
        self.regions.leaving.expect("a region is open")
    }

    fn crosses(&self, variable: Variable) -> bool {
        self.kernel.is_cut
            && self.kernel.liveness.across_regions.contains(variable)
            && self.assumed.shapes.contains_key(&variable)
    }

    fn region_in_gang(
        &mut self,
        block: &'a [Statement],
        is_set: &BTreeMap<Variable, bool>,
        updates: &FxHashMap<Variable, Vec<Name>>,
    ) -> bool {
        let running = self.regions.running.clone();
        let mask = if self.regions.is_masked { self.load_mask(&running) } else { self.present() };
        if let Some(test) = self.any_on(&mask).test()
            && self.regions.is_masked
        {
            self.code.line(format!("if (!{test}) continue;"));
        }
        let saves = self.declare_variables(is_set, updates);
        self.regions.frame = self.frames.len();
        self.push_join(Frame::default());
        self.code.open("");
        self.mask = Some(mask.clone());
        self.offer_fallback();
        if is_constant(&mask) || !self.plan.forks {
            self.closed_block(block);
        } else {
            let whole = self.combine(Binary::And, &mask);
            let test = format!("all({})", self.vector(Type::Bool, &whole));
            let fast = |this: &mut Self| {
                this.mask = Some(vec![Part::constant(1); this.parts]);
                this.closed_block(block);
            };
            match self.fall_back_unless(&test) {
                Some(()) => fast(self),
                None => self.fork(&test, fast, |this| this.block(block)),
            }
        }
        let goes_on = self.mask.is_some();
        self.finish_region();
        self.code.close();
        let frame = self.pop_frame();
        for (at, slot) in saves {
            self.code.line(format!("store(record + {at}, {slot});"));
        }
        if frame.has_leaked {
            self.regions.is_masked = true;
            let mask = self.snapshot(&frame.arrived);
            self.save_mask(&running, &mask);
        }
        goes_on
    }

    /// Declares the region's variables with what earlier regions left in them, and returns those to put in the record.
    fn declare_variables(
        &mut self,
        is_set: &BTreeMap<Variable, bool>,
        updates: &FxHashMap<Variable, Vec<Name>>,
    ) -> Vec<(u64, Name)> {
        let mut saves = Vec::new();
        self.slots.clear();
        for (&variable, &is_set) in is_set {
            let (ty, count) = self.holders(variable);
            let slots: Vec<_> = if !self.crosses(variable) {
                (0..count).map(|_| self.code.variable(ty, "{}")).collect()
            } else if self.assumed.shapes[&variable].is_block_wide() {
                let names = self.block_wide(variable);
                let slots: Vec<_> = names.iter().map(|name| self.code.variable(ty, name)).collect();
                let commits = slots.iter().zip(updates.get(&variable).into_iter().flatten()).zip(names);
                self.regions.commits.extend(commits.map(|((slot, update), name)| (*slot, *update, name)));
                slots
            } else {
                let known = self.regions.saved.get(&variable).filter(|offsets| offsets.len() == count).cloned();
                let offsets = known.unwrap_or_else(|| self.reserve(ty, count));
                // A flag that was never saved could be any byte.
                let stored = if ty == "bool" { "u8" } else { ty };
                let slots: Vec<_> =
                    offsets.iter().map(|at| self.code.variable(ty, format!("load<{stored}>(record + {at})"))).collect();
                saves.extend(offsets.iter().copied().zip(slots.iter().copied()).filter(|_| is_set));
                self.regions.saved.insert(variable, offsets);
                slots
            };
            self.slots.insert(variable, slots);
        }
        saves
    }

    /// The lanes that run have come to the end of their region.
    fn finish_region(&mut self) {
        if self.mask.is_some() {
            for (slot, update, _) in self.regions.commits.clone() {
                self.code.assign(update, slot);
            }
        }
        self.arrive(self.regions.frame);
    }

    /// Every running thread of the block leaves for the end of the frame `target`.
    pub(super) fn leave_region(&mut self, target: usize) {
        self.frames[target].is_reached = true;
        if !self.regions.leaves.contains(&target) {
            self.regions.leaves.push(target);
        }
        self.code.assign(self.leaving(), target + 1);
        self.finish_region();
        self.jump(self.regions.frame, "");
    }

    /// The lanes that run wait at the end of the frame `target`, which is the block's.
    pub(super) fn wait_outside(&mut self, target: usize) {
        self.frames[target].is_reached = true;
        let waiting = self.regions.waiting[&target].clone();
        let mask = self.mask.take().unwrap_or_default();
        self.add_to_mask(&waiting, &mask);
    }
}
