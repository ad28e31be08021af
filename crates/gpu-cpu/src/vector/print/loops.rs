//! Loops within a gang: whole while all lanes go round together, and under a mask once they leave one by one.

use gpu_lang::ir::{Binary, Op, Statement, Type, walk};

use super::control::{Frame, is_constant};
use super::emitter::Emitter;
use super::variables::Shape;
use crate::vector::analysis::cut::any_op;
use crate::vector::analysis::liveness::Site;

/// The most other operations for each access that goes lane by lane, in a loop that threads run one after another.
/// Gain: 7x on `spmv_csr` and 3.3x on `widest_path`.
const MAX_SERIAL_WORK: usize = 4;

/// A loop that does this many calculations for each vector that it carries loses little if those stay in memory.
const MANY_CALCULATIONS: usize = 16;

impl<'a> Emitter<'a> {
    pub(super) fn repeat(&mut self, statement: &'a Statement, body: &'a [Statement]) {
        let site: Site = statement;
        // Starting again would repeat the loop.
        self.guessing.way_out = None;
        if self.assumed.serial_loops.contains(&site) {
            self.remark("threads run this loop one after another");
            self.measures.has_ragged_loop = true;
            return self.repeat_serially(body);
        }
        let was_ragged = std::mem::replace(&mut self.is_in_ragged_loop, self.assumed.ragged_loops.contains(&site));
        let is_whole =
            self.mask.as_ref().is_some_and(is_constant) && !self.assumed.divergent_loops.contains(&(statement, true));
        let far_accesses = self.measures.far_accesses;
        let far_streams = self.measures.far_streams;
        self.code.open("");
        let outer = self.rounds.replace(self.code.variable("u64", "-1"));
        self.loop_depth += 1;
        if !is_whole {
            self.repeat_masked(statement, body);
        } else if self.repeat_whole(statement, body) {
            self.rarely(|this| this.repeat_masked(statement, body));
        }
        self.mask = None;
        self.code.close();
        self.loop_depth -= 1;
        self.rounds = outer;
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
        if self.measures.far_streams > far_streams && !is_ragged {
            self.measures.deepest_streaming_nest = self.measures.deepest_streaming_nest.max(depth);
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
        self.current_gets.clear();
        if let Some(rounds) = self.rounds {
            self.code.line_for(rounds, format!("{rounds}++;"));
        }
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
        let mut gathers = false;
        walk(body, &mut |statement| match statement {
            Statement::Eval(value) if self.function.op(*value).is_pure() => {
                let is_float = self.function.type_of(*value).is_float();
                calculations += usize::from(is_float);
                additions += usize::from(match self.function.op(*value) {
                    Op::Binary(Binary::Add, ..) | Op::MulAdd(..) => is_float,
                    op => matches!(op, Op::Binary(Binary::DotPairs, ..)),
                });
            }
            Statement::Eval(value) => gathers |= self.measures.lane_by_lane.contains(value),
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
            let registers = match only_sums {
                true => (4 * carried).div_ceil(3),
                false if calculations >= MANY_CALCULATIONS * carried => carried.min(1),
                // Masks that are vectors take registers too, unless the loop mostly waits for its gathers.
                false if is_ragged && !gathers && self.lanes < 16 => 2 * (carried + 1),
                false => 2 * carried,
            };
            self.measures.registers = self.measures.registers.max(registers);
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
