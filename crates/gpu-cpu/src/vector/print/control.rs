//! Branches, loops and exits within a gang, as jumps where its lanes agree and as masks where not.
//!
//! Wherever code runs, at least one lane is on, so that a scalar load needs no test.

use gpu_lang::ir::{Binary, Function, Label, Op, Position, Statement, Type, Unary, Value, Variable, walk};

use super::code::Name;
use super::emitter::{Emitter, Mask};
use super::lanes::{Facts, Part};
use super::variables::Shape;
use crate::vector::analysis::cut::any_op;
use crate::vector::analysis::liveness::{Site, Variables};

/// An arm with no more operations than this runs without a test for lanes that are on.
const CHEAP_ARM: usize = 8;
/// The most other operations for each access that goes lane by lane, in a loop that threads run one after another.
/// Gain: 7x on `spmv_csr` and 3.3x on `widest_path`.
const MAX_SERIAL_WORK: usize = 4;
/// How deep into a condition its terms are followed.
const MAX_TERMS: u32 = 3;

/// The largest groups of threads that may go different ways.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Default)]
pub(super) enum Level {
    /// None: the whole block agrees.
    #[default]
    Block,
    Gang,
    Lane,
}

/// A construct that is being emitted.
#[derive(Default)]
pub(super) struct Frame<'a> {
    pub(super) label: Option<Label>,
    pub(super) level: Level,
    /// What the threads that wait at its end will read.
    pub(super) waiting: Option<&'a Variables>,
    /// The lanes that sit this arm out, and will then wait at a barrier.
    pub(super) blocked: Option<Mask>,
    /// The C++ label of its end, and whether anything jumps there.
    pub(super) end: String,
    pub(super) is_target: bool,
    /// For each part, the lanes that have reached its end.
    pub(super) arrived: Vec<Name>,
    pub(super) is_reached: bool,
    /// Whether some lanes, but maybe not all, have left it for a scope further out.
    pub(super) has_leaked: bool,
}

impl Frame<'_> {
    pub(super) fn needs(&self, variable: Variable) -> bool {
        self.waiting.is_some_and(|waiting| waiting.contains(variable))
    }
}

pub(super) fn is_constant(mask: &Mask) -> bool {
    mask.iter().all(|part| part.known().is_some() || matches!(part, Part::Lanes(_)))
}

/// Whether a loop adds a multiple of the grid's size to a variable.
fn steps_by_grid(function: &Function, body: &[Statement]) -> bool {
    fn has_grid(function: &Function, value: Value, depth: u32) -> bool {
        let op = function.op(value);
        let mut found = false;
        op.for_each_operand(|operand| found |= depth > 0 && op.is_pure() && has_grid(function, operand, depth - 1));
        found || matches!(op, Op::Position(Position::GridDim, _))
    }
    body.iter().any(|statement| match statement {
        Statement::Set(variable, value) => matches!(*function.op(*value), Op::Binary(Binary::Add, a, b)
            if [(a, b), (b, a)].iter().any(|&(old, step)| *function.op(old) == Op::Get(*variable) && has_grid(function, step, 4))),
        _ => false,
    })
}

/// The answer to a question about a mask.
pub(super) enum Truth {
    /// It is the same whenever the code runs.
    Known(bool),
    /// This C++ gives it.
    Tested(String),
}

impl Truth {
    pub(super) fn test(self) -> Option<String> {
        match self {
            Self::Known(_) => None,
            Self::Tested(test) => Some(test),
        }
    }
}

impl<'a> Emitter<'a> {
    pub(super) fn block(&mut self, mut block: &'a [Statement]) {
        while let Some(statement) = block.first().filter(|_| self.mask.is_some()) {
            let length = self.straight_length(block).max(1);
            match statement {
                // A fault ends the launch, so no lane goes on from here and the others keep their mask.
                Statement::Eval(value) if matches!(self.function.op(*value), Op::Fail(_)) => {
                    self.straight(&block[..1]);
                    self.mask = None;
                }
                Statement::Eval(_) | Statement::Set(..) => self.straight(&block[..length]),
                Statement::If { condition, then, otherwise } => self.branch(statement, *condition, [then, otherwise]),
                Statement::Loop { body, .. } => self.repeat(statement, body),
                Statement::Scope { label, body } => self.scope(*label, body),
                Statement::Exit(label) => self.exit(*label),
            }
            block = &block[length..];
        }
    }

    /// The lanes that run and whose `condition` is `wanted`.
    fn narrowed(&mut self, condition: Value, wanted: bool) -> Mask {
        (0..self.parts).map(|part| self.narrow(self.active(part), condition, wanted, part, MAX_TERMS)).collect()
    }

    /// Applies the terms of a condition one by one, since AVX-512 compares under a mask for nothing.
    fn narrow(&mut self, mask: Part, condition: Value, wanted: bool, part: usize, depth: u32) -> Part {
        let holds = self.part(condition, part);
        match *self.function.op(condition) {
            _ if depth == 0 || !matches!(holds, Part::Vector(_)) => {}
            Op::Unary(Unary::Not, inner) => return self.narrow(mask, inner, !wanted, part, depth - 1),
            Op::Binary(op @ (Binary::And | Binary::Or), a, b) if (op == Binary::And) == wanted => {
                let first = self.narrow(mask, a, wanted, part, depth - 1);
                return self.narrow(first, b, wanted, part, depth - 1);
            }
            _ => {}
        }
        let holds = if wanted { holds } else { self.unary(Unary::Not, Type::Bool, Type::Bool, &holds) };
        self.binary(Binary::And, Type::Bool, &mask, &holds)
    }

    /// Whether any lane is on.
    pub(super) fn any_on(&mut self, mask: &[Part]) -> Truth {
        if mask.iter().any(|part| part.known() == Some(1) || matches!(part, Part::Lanes(_))) {
            return Truth::Known(true);
        }
        let (left, right) = mask.split_at(mask.len() / 2);
        if !left.is_empty()
            && let [Part::Vector(left), Part::Vector(right)] = [left, right].map(|half| self.combine(Binary::Or, half))
        {
            return Truth::Tested(format!("any({left}, {right})"));
        }
        match self.combine(Binary::Or, mask) {
            Part::Same(lane) => match lane.known() {
                Some(on) => Truth::Known(on == 1),
                None => Truth::Tested(lane.text(Type::Bool)),
            },
            union => Truth::Tested(format!("any({})", self.vector(Type::Bool, &union))),
        }
    }

    pub(super) fn combine(&mut self, op: Binary, masks: &[Part]) -> Part {
        let [only] = masks else {
            let (left, right) = masks.split_at(masks.len() / 2);
            let left = self.combine(op, left);
            let right = self.combine(op, right);
            return if left == right { left } else { self.binary(op, Type::Bool, &left, &right) };
        };
        only.clone()
    }

    /// Opens a frame at whose end lanes gather.
    pub(super) fn push_join(&mut self, frame: Frame<'a>) {
        let arrived = (0..self.parts).map(|_| self.code.variable("M", "{}")).collect();
        self.frames.push(Frame { arrived, end: self.code.label(), ..frame });
    }

    /// Has the lanes that run wait at the end of a frame.
    pub(super) fn arrive(&mut self, frame: usize) {
        let Some(mask) = self.mask.take() else { return };
        self.frames[frame].is_reached = true;
        for (part, arrived) in
            mask.iter().zip(self.frames[frame].arrived.clone()).filter(|(part, _)| part.known() != Some(0))
        {
            let part = self.vector(Type::Bool, part);
            self.code.line_for(arrived, format!("{arrived} |= {part};"));
        }
    }

    pub(super) fn pop_frame(&mut self) -> Frame<'a> {
        let frame = self.frames.pop().unwrap_or_default();
        if frame.is_target {
            self.code.line(format!("{}:;", frame.end));
        }
        frame
    }

    /// Goes on after a join that was entered with the mask `entry`.
    fn pop_join(&mut self, entry: Mask) {
        let frame = self.pop_frame();
        match (frame.is_reached, frame.has_leaked) {
            (true, false) => self.mask = Some(entry),
            (true, true) => {
                let mask = self.snapshot(&frame.arrived);
                self.go_on_with(mask);
            }
            (false, true) => self.go_on_with(vec![Part::constant(0)]),
            (false, false) => {}
        }
    }

    pub(super) fn snapshot(&mut self, variables: &[Name]) -> Mask {
        variables.iter().map(|name| Part::Vector(self.code.fresh("M", &name.to_string(), Facts::UNKNOWN))).collect()
    }

    /// Goes on with these lanes or, if there are none, with the next that are waiting.
    fn go_on_with(&mut self, mask: Mask) {
        match self.any_on(&mask) {
            Truth::Known(true) => {}
            Truth::Known(false) => {
                self.mask = None;
                return self.jump(self.next_waiting(), "");
            }
            Truth::Tested(test) => self.jump(self.next_waiting(), &format!("if (!{test}) ")),
        }
        self.mask = Some(mask);
    }

    /// The innermost frame where lanes of this gang may be waiting, or else its region's.
    fn next_waiting(&self) -> usize {
        self.frames.iter().rposition(|frame| frame.level == Level::Lane).unwrap_or(0).max(self.regions.frame)
    }

    pub(super) fn jump(&mut self, frame: usize, condition: &str) {
        self.frames[frame].is_target = true;
        self.code.line(format!("{condition}goto {};", self.frames[frame].end));
    }

    pub(super) fn exit(&mut self, label: Label) {
        let Some(target) = self.frames.iter().rposition(|frame| frame.label == Some(label)) else { return };
        let crossed = self.frames[target + 1..].iter().map(|frame| frame.level).max().unwrap_or_default();
        if crossed > self.frames[target].level {
            self.frames[target].level = crossed;
            self.assumed.levels.insert(label, crossed);
            self.assumed.were_wrong = true;
        }
        let is_outer = target < self.regions.frame;
        if crossed == Level::Lane || (is_outer && crossed == Level::Gang) {
            for frame in &mut self.frames[target + 1..] {
                frame.has_leaked = true;
            }
        }
        if is_outer && crossed == Level::Block {
            return self.leave_region(target);
        }
        if is_outer {
            self.wait_outside(target)
        } else {
            self.arrive(target)
        }
        self.jump(self.next_waiting().max(target), "");
    }

    pub(super) fn scope_frame(&self, label: Label) -> Frame<'a> {
        let level = self.assumed.levels.get(&label).copied().unwrap_or_default();
        Frame { label: Some(label), level, waiting: self.kernel.liveness.after_scope.get(&label), ..Frame::default() }
    }

    fn scope(&mut self, label: Label, body: &'a [Statement]) {
        let entry = self.mask.clone().unwrap_or_default();
        self.push_join(self.scope_frame(label));
        self.code.open("");
        self.closed_block(body);
        self.arrive(self.frames.len() - 1);
        self.code.close();
        self.pop_join(entry);
    }

    fn rarely(&mut self, emit: impl FnOnce(&mut Self)) {
        let was_rare = std::mem::replace(&mut self.is_rare, true);
        emit(self);
        self.is_rare = was_rare;
    }

    /// Emits `fast` and `slow`, which do the same, to be chosen between by `test`.
    pub(super) fn fork(&mut self, test: &str, fast: impl FnOnce(&mut Self), slow: impl FnOnce(&mut Self)) {
        let entry = self.mask.clone();
        let join = self.frames.len();
        self.push_join(Frame::default());
        self.code.open(format!("if (__builtin_expect({test}, 1))"));
        fast(self);
        self.arrive(join);
        self.code.close();
        self.mask.clone_from(&entry);
        self.code.open("else");
        self.rarely(slow);
        self.arrive(join);
        self.code.close();
        self.pop_join(entry.unwrap_or_default());
    }

    /// A test for all the lanes finding `condition` to be `wanted`, if they often will and a path for that may be made.
    fn test_for_whole(&mut self, condition: Value, wanted: bool) -> Option<String> {
        let is_edge = self.all_parts(condition).iter().all(|part| self.is_edge(part));
        (self.plan.forks && is_edge && self.mask.as_ref().is_some_and(is_constant)).then_some(())?;
        let others = self.narrowed(condition, !wanted);
        let by_vectors = self.any_on(&others).test()?;
        match self.surely(condition, wanted) {
            Some(flag) => flag.base.map(|_| flag.text(Type::Bool)),
            None => Some(format!("!{by_vectors}")),
        }
    }

    fn branch(&mut self, statement: &'a Statement, condition: Value, arms: [&'a [Statement]; 2]) {
        let site: Site = statement;
        let waiting = &self.kernel.liveness.around_if[&site];
        if let Some(lane) = self.uniform(condition) {
            if let Some(holds) = lane.known() {
                return self.closed_block(arms[usize::from(holds == 0)]);
            }
            let entry = self.mask.clone();
            let join = self.frames.len();
            let level = if self.facts(Type::Bool, lane).per_gang { Level::Gang } else { Level::Block };
            self.push_join(Frame::default());
            for (index, head) in [format!("if ({})", lane.text(Type::Bool)), "else".to_owned()].into_iter().enumerate()
            {
                self.mask.clone_from(&entry);
                self.code.open(head);
                self.frames.push(Frame { level, waiting: Some(&waiting[index]), ..Frame::default() });
                self.closed_block(arms[index]);
                self.frames.pop();
                self.arrive(join);
                self.code.close();
            }
            return self.pop_join(entry.unwrap_or_default());
        }

        // Masks slow down memory, so the arm that uses it gets a copy for when all the lanes take it.
        let accesses = arms.map(|arm| {
            let mut count = 0;
            walk(arm, &mut |inner| {
                count +=
                    usize::from(matches!(inner, Statement::Eval(value) if self.function.op(*value).address().is_some()))
            });
            count
        });
        let likely = usize::from(accesses[1] > accesses[0]);
        match (accesses[likely] > 0).then(|| self.test_for_whole(condition, likely == 0)).flatten() {
            Some(test) => {
                self.fork(&test, |this| this.closed_block(arms[likely]), |this| this.masked(site, condition, arms))
            }
            None => self.masked(site, condition, arms),
        }
    }

    fn masked(&mut self, site: Site, condition: Value, arms: [&'a [Statement]; 2]) {
        let masks = [self.narrowed(condition, true), self.narrowed(condition, false)];
        let waiting = &self.kernel.liveness.around_if[&site];
        let entry = self.mask.clone().unwrap_or_default();
        let join = self.frames.len();
        self.push_join(Frame::default());
        let mut is_finished = [false; 2];
        for (index, (arm, mask)) in arms.into_iter().zip(&masks).enumerate() {
            let head = match self.any_on(mask) {
                Truth::Known(false) => continue,
                Truth::Tested(test) if !self.is_cheap(arm) => format!("if ({test})"),
                _ => String::new(),
            };
            self.mask = Some(mask.clone());
            let end = self.code.label();
            let blocked = self.kernel.before_barriers.contains(&site).then(|| masks[1 - index].clone());
            self.frames.push(Frame {
                blocked,
                level: Level::Lane,
                waiting: Some(&waiting[index]),
                end,
                ..Frame::default()
            });
            // What an arm that always runs computes and stores can be reused after it.
            let mut needs_braces = !head.is_empty();
            walk(arm, &mut |inner| needs_braces |= matches!(inner, Statement::Exit(_)));
            if needs_braces {
                self.code.open(head);
            }
            self.block(arm);
            is_finished[index] = self.mask.is_some();
            self.arrive(join);
            if needs_braces {
                self.code.close();
            }
            self.pop_frame();
        }
        self.mask = None;
        match (0..2).find(|&index| arms[index].is_empty() && !is_finished[1 - index]) {
            // What is left after a guard is known, and may be constant.
            Some(rest) if self.frames[join].has_leaked => {
                self.pop_frame();
                self.go_on_with(masks[rest].clone());
            }
            _ => self.pop_join(entry),
        }
    }

    fn is_cheap(&self, arm: &[Statement]) -> bool {
        arm.len() <= CHEAP_ARM
            && arm.iter().all(|statement| match statement {
                Statement::Eval(value) => {
                    self.function.op(*value).is_pure() || matches!(self.function.op(*value), Op::Get(_))
                }
                statement => matches!(statement, Statement::Set(..) | Statement::Exit(_)),
            })
    }

    fn repeat(&mut self, statement: &'a Statement, body: &'a [Statement]) {
        let site: Site = statement;
        if self.assumed.serial_loops.contains(&site) {
            self.remark("threads run this loop one after another");
            self.measures.has_ragged_loop = true;
            return self.repeat_serially(body);
        }
        let was_ragged = std::mem::replace(&mut self.is_in_ragged_loop, self.assumed.ragged_loops.contains(&site));
        let is_whole =
            self.mask.as_ref().is_some_and(is_constant) && !self.assumed.divergent_loops.contains(&(statement, true));
        let far_accesses = self.measures.far_accesses;
        let outer = self.strides_over_grid;
        self.strides_over_grid = steps_by_grid(self.function, body);
        if !is_whole {
            self.repeat_masked(statement, body);
        } else if self.repeat_whole(statement, body) {
            self.rarely(|this| this.repeat_masked(statement, body));
        }
        self.mask = None;
        self.strides_over_grid = outer;
        self.is_in_ragged_loop = was_ragged;
        let is_ragged = self.measure_loop(body);
        if is_ragged {
            self.assumed.were_wrong |= self.assumed.ragged_loops.insert(site);
            // In lockstep, a retry lets one lane through in each round.
            let retries = any_op(self.function, body, |op| matches!(op, Op::CompareExchange { .. }));
            if (retries || self.is_mostly_lane_by_lane(body)) && self.can_run_serially(body) {
                self.assumed.were_wrong |= self.assumed.serial_loops.insert(site);
            }
        }
        let depth = 1 + nesting(body);
        self.measures.deepest_nest = self.measures.deepest_nest.max(depth);
        if self.measures.far_accesses > far_accesses && !is_ragged {
            self.measures.deepest_gathering_nest = self.measures.deepest_gathering_nest.max(depth);
        }
    }

    fn is_mostly_lane_by_lane(&self, body: &[Statement]) -> bool {
        let mut accesses = 0;
        let mut others = 0;
        walk(body, &mut |statement| match *statement {
            Statement::Eval(value) if self.measures.lane_by_lane.contains(&value) => accesses += 1,
            Statement::Eval(value) => {
                others +=
                    usize::from(!matches!(self.function.op(value), Op::Get(_) | Op::Offset(..) | Op::Element { .. }));
            }
            _ => {}
        });
        others <= MAX_SERIAL_WORK * accesses
    }

    /// Emits a loop that runs while no lane leaves it, and says whether a masked one has to finish the job.
    fn repeat_whole(&mut self, site: Site, body: &'a [Statement]) -> bool {
        let entry = self.mask.clone();
        self.open_loop();
        let is_repeatable = |statement: &&Statement| matches!(statement, Statement::Eval(value) if !self.function.op(*value).has_effect());
        let (test, mut rest) = body.split_at(body.iter().take_while(is_repeatable).count());
        self.block(test);
        let mut hands_over = false;
        if let [Statement::If { condition, then, otherwise }, after @ ..] = rest
            && let Some(leaving) =
                [then, otherwise].iter().position(|arm| matches!(arm.last(), Some(Statement::Exit(_))))
            && self.uniform(*condition).is_none()
            && let Some(test) = self.test_for_whole(*condition, leaving == 1)
        {
            self.code.line(format!("if (!({test})) break;"));
            self.block(if leaving == 0 { otherwise } else { then });
            rest = after;
            hands_over = true;
        }
        self.closed_block(rest);
        self.close_loop(site, true);
        self.mask = entry;
        hands_over
    }

    fn repeat_masked(&mut self, site: Site, body: &'a [Statement]) {
        if !self.assumed.divergent_loops.contains(&(site, false)) {
            self.open_loop();
            self.closed_block(body);
            return self.close_loop(site, false);
        }
        let mut carried = Vec::new();
        for part in 0..self.parts {
            let entry = self.vector(Type::Bool, &self.active(part));
            carried.push(self.code.variable("M", entry));
        }
        self.open_loop();
        self.mask = Some(self.snapshot(&carried));
        self.closed_block(body);
        for (variable, part) in carried.into_iter().zip(self.mask.clone().unwrap_or_default()) {
            let part = self.vector(Type::Bool, &part);
            self.code.assign(variable, part);
        }
        self.close_loop(site, false);
    }

    fn open_loop(&mut self) {
        self.mirror.forget();
        self.epoch += 1;
        self.frames.push(Frame::default());
        self.code.open("for (;;)");
    }

    fn close_loop(&mut self, site: Site, is_whole: bool) {
        self.code.close();
        if self.pop_frame().has_leaked && self.assumed.divergent_loops.insert((site, is_whole)) {
            self.assumed.were_wrong = true;
            // The masked loop that takes over is bound to leak too.
            self.assumed.divergent_loops.insert((site, false));
        }
    }

    /// Notes what the choice of a gang's width needs to know of a loop, and says whether data decides when lanes leave it.
    fn measure_loop(&mut self, body: &[Statement]) -> bool {
        let mut vectors = Vec::new();
        let mut is_innermost = true;
        let mut is_ragged = false;
        let mut calculations = 0;
        let mut additions = 0;
        walk(body, &mut |statement| match statement {
            Statement::Eval(value) if self.function.op(*value).is_pure() => {
                let is_float = self.function.type_of(*value).is_float();
                calculations += usize::from(is_float);
                additions += usize::from(match self.function.op(*value) {
                    Op::Binary(Binary::Add, ..) | Op::MulAdd(..) => is_float,
                    op => matches!(op, Op::Binary(Binary::DotPairs, ..)),
                });
            }
            Statement::Loop { .. } => is_innermost = false,
            Statement::Set(variable, _)
                if self.assumed.shapes.get(variable) == Some(&Shape::Vectors) && !vectors.contains(variable) =>
            {
                vectors.push(*variable);
            }
            Statement::If { condition, then, otherwise } => {
                let leaves = [then, otherwise].iter().any(|arm| matches!(arm.last(), Some(Statement::Exit(_))));
                is_ragged |= leaves && !self.all_parts(*condition).iter().all(|part| self.is_edge(part));
            }
            _ => {}
        });
        self.measures.has_ragged_loop |= is_ragged;
        if is_innermost {
            let types = vectors.iter().map(|&variable| self.function.variables[variable]);
            let carried: usize = types.clone().map(|ty| ty.size() as usize / 4).sum();
            // Sums of products need few registers besides their own.
            let are_plain_sums =
                types.clone().all(Type::is_float) && vectors.len() >= 3 && calculations <= 2 * vectors.len();
            // So do many that share the unpacking of an operand.
            let share_operand = vectors.len() >= 6 && additions >= vectors.len() && calculations <= 3 * additions;
            let only_sums = are_plain_sums || share_operand;
            self.measures.registers =
                self.measures.registers.max(if only_sums { (4 * carried).div_ceil(3) } else { 2 * carried });
        }
        is_ragged
    }
}

/// The most loops inside one another.
fn nesting(block: &[Statement]) -> usize {
    let of = |statement: &Statement| {
        let inner = statement.blocks().map(|block| nesting(block)).max().unwrap_or(0);
        inner + usize::from(matches!(statement, Statement::Loop { .. }))
    };
    block.iter().map(of).max().unwrap_or(0)
}
