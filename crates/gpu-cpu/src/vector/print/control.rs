//! Branches and exits within a gang, as jumps where its lanes agree and as masks where not.
//!
//! Wherever code runs, at least one lane is on, so that a scalar load needs no test.

use gpu_lang::ir::{Binary, Label, Op, Statement, Type, Unary, Value, Variable, walk};

use super::code::Name;
use super::emitter::{Emitter, Mask};
use super::lanes::{Facts, Part};
use crate::vector::analysis::liveness::{Site, Variables};

/// An arm with no more operations than this runs without a test for lanes that are on.
const CHEAP_ARM: usize = 8;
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

    pub(super) fn rarely(&mut self, emit: impl FnOnce(&mut Self)) {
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
    pub(super) fn test_for_whole(&mut self, condition: Value, wanted: bool) -> Option<String> {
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
            let level = if self.facts(Type::Bool, lane).per_gang { Level::Gang } else { Level::Block };
            return self.jump_to_arm(&lane.text(Type::Bool), level, waiting, arms);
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
        let Some(test) = (accesses[likely] > 0).then(|| self.test_for_whole(condition, likely == 0)).flatten() else {
            return self.masked(site, condition, arms);
        };
        if self.guessing.way_out.is_none() {
            return self.fork(&test, |this| this.closed_block(arms[likely]), |this| this.masked(site, condition, arms));
        }
        // Only a gang that the edge goes through has to fall back.
        let takers = self.narrowed(condition, likely == 0);
        let has_takers = match self.any_on(&takers) {
            Truth::Known(on) => on.to_string(),
            Truth::Tested(test) => test,
        };
        self.fall_back_unless(&format!("{test} || !{has_takers}"));
        let holds = format!("__builtin_expect({}({test}), {})", ["", "!"][likely], 1 - likely);
        self.jump_to_arm(&holds, Level::Gang, waiting, arms);
    }

    /// Emits a branch that all the lanes take the same way: to the first arm if the C++ `holds`.
    fn jump_to_arm(&mut self, holds: &str, level: Level, waiting: &'a [Variables; 2], arms: [&'a [Statement]; 2]) {
        let entry = self.mask.clone();
        let join = self.frames.len();
        let way_out = self.guessing.way_out.clone();
        let mut has_had_effect = false;
        self.push_join(Frame::default());
        for (index, head) in [format!("if ({holds})"), "else".to_owned()].into_iter().enumerate() {
            self.mask.clone_from(&entry);
            self.guessing.way_out.clone_from(&way_out);
            self.code.open(head);
            self.frames.push(Frame { level, waiting: Some(&waiting[index]), ..Frame::default() });
            self.closed_block(arms[index]);
            self.frames.pop();
            self.arrive(join);
            self.code.close();
            has_had_effect |= self.guessing.way_out.is_none();
        }
        self.guessing.way_out.take_if(|_| has_had_effect);
        self.pop_join(entry.unwrap_or_default());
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
}
