//! Runs short counted loops several passes at a time, as CUDA's compiler does.
//!
//! WGSL has no way to ask for it. With one test for several passes, a GPU has their loads in flight
//! together and merges those of neighbours. The loop itself stays, for the passes that are left over.

use gpu_lang::ir::{
    Binary, Block, Builder, Compare, Copier, CountedLoop, Function, Op, Statement, Type, Unary, Unroll, walk,
};

const PASSES: u64 = 4;
/// The most statements in a loop whose overhead is worth saving.
const MAX_STATEMENTS: usize = 96;

/// Returns whether it changed `function`. With `guards_floats`, a loop that computes floats is not short.
pub(crate) fn run(function: &mut Function, guards_floats: bool) -> bool {
    let mut body = std::mem::take(&mut function.body);
    let size = function.values.len();
    let mut builder = Builder::new(std::mem::take(function));
    visit(&mut builder, &mut body, guards_floats);
    *function = Function { body, ..builder.function };
    function.values.len() > size
}

fn visit(builder: &mut Builder, block: &mut Block, guards_floats: bool) {
    for nested in block.iter_mut().flat_map(Statement::blocks_mut) {
        visit(builder, nested, guards_floats);
    }
    // Nothing follows a loop in its block.
    if let Some(Statement::Loop { body, unroll: Unroll::Auto | Unroll::Wanted }) = block.last()
        && let Some(count) = worth_unrolling(&builder.function, body, guards_floats)
    {
        let ahead = builder.block(|builder| run_ahead(builder, &count, body));
        block.splice(block.len() - 1..block.len() - 1, ahead);
    }
}

/// How a loop is counted, if it is short, loads something, and has a step and a bound that are known before it starts.
fn worth_unrolling(function: &Function, body: &Block, guards_floats: bool) -> Option<CountedLoop> {
    let mut size = 0;
    let mut loads = false;
    let mut is_plain = true;
    walk(body, &mut |statement| {
        size += 1;
        match *statement {
            Statement::Eval(value) => {
                let op = function.op(value);
                let is_volatile = matches!(op, Op::Load { access, .. } | Op::Store { access, .. } if access.volatile);
                is_plain &= !(is_volatile || op.is_barrier() || op.is_warp_wide() || matches!(op, Op::Print(_)));
                let is_float_arithmetic = matches!(op, Op::Binary(..)) && function.values[value].ty.is_float();
                is_plain &= !(guards_floats && is_float_arithmetic);
                loads |= matches!(op, Op::Load { .. });
            }
            Statement::Loop { .. } => is_plain = false,
            _ => {}
        }
    });
    if !(is_plain && loads && size <= MAX_STATEMENTS) {
        return None;
    }
    let is_invariant =
        |count: &CountedLoop| !count.inside.contains(&count.step) && !count.inside.contains(&count.bound);
    CountedLoop::find(function, body).into_iter().find(is_invariant)
}

/// Appends a loop of [`PASSES`] passes at a time, which runs while none of their tests could end it.
fn run_ahead(builder: &mut Builder, count: &CountedLoop, body: &Block) {
    builder.place = builder.function.values[count.bound].place;
    let ty = builder.function.type_of(count.step);
    let less = count.less();
    let least = builder.constant(ty, if less == Compare::Less { !(ty.mask() >> 1) } else { 0 });
    let steps = builder.constant(ty, PASSES - 1 + u64::from(count.tests_next));
    let largest_step = builder.constant(ty, ty.mask() / (4 * PASSES));
    let span = builder.binary(Binary::Mul, count.step, steps);
    let limit = builder.binary(Binary::Sub, count.bound, span);
    let is_small = builder.compare(Compare::UnsignedLess, count.step, largest_step);
    let has_room = builder.compare(less, limit, count.bound);
    let cannot_wrap = builder.binary(Binary::And, is_small, has_room);
    // No counter is below the least, so where the limit would be wrong the new loop does nothing.
    let limit = builder.select(cannot_wrap, limit, least);
    let label = builder.label();
    let passes = builder.block(|builder| {
        let counter = builder.get(count.counter);
        let is_far = builder.compare(less, counter, limit);
        let is_near = builder.unary(Unary::Not, Type::Bool, is_far);
        builder.when(is_near, |builder| builder.push(Statement::Exit(label)));
        for _ in 0..PASSES {
            let mut copier = Copier::default();
            for (_, statement) in body.iter().enumerate().filter(|(position, _)| *position != count.test) {
                let copy = copier.statement(&mut builder.function, statement);
                builder.push(copy);
            }
        }
    });
    builder.push(Statement::Scope { label, body: vec![Statement::Loop { body: passes, unroll: Unroll::Never }] });
}
