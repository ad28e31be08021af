//! Makes a CUDA block's threads into a WebGPU workgroup's invocations, from IR to IR.
//!
//! Afterwards `ThreadIdx` is the local invocation id. The only operations that wait for other warps
//! are `Barrier` and `UniformLoad`, in control flow that WGSL can prove uniform, and warp operations
//! remain only if the adapter's subgroups are warps.

mod broadcast;
mod exchange;
mod predicate;
mod prepare;
mod replicate;
mod spine;

use gpu_lang::analysis::{Rules, Run, Uniformity};
use gpu_lang::ir::{Function, Kernel, Module, Op, Statement, walk};
use gpu_lang::passes::{keep_lockstep, simplify};

use crate::Capabilities;

const WARP: u32 = 32;

/// What a launch fails with if its threads wait at different barriers, which CUDA leaves undefined.
pub(crate) const DIVERGENT_BARRIERS: &str =
    "the threads of a block reached `__syncthreads` calls that do not pair up on the two sides of a branch";

/// Lowers a kernel that was optimised for `block`, and gives the size of its workgroup. It may add
/// shared globals to `module`.
pub(crate) fn lower(
    module: &mut Module,
    kernel: &Kernel,
    function: &mut Function,
    block: [u32; 3],
    capabilities: &Capabilities,
) -> [u32; 3] {
    let has_warps = capabilities.warps;
    let mut is_rewritten = prepare::order_volatile_accesses(module, kernel, function);
    is_rewritten |= keep_lockstep(module, kernel, function, Some(block));
    is_rewritten |= has_warps && prepare::expand_matches(function);
    let is_synchronised = has_op(function, |op| synchronises(op, has_warps));
    let needs_lowering = is_synchronised && !is_ready(module, function, block, has_warps);
    if needs_lowering {
        broadcast::run(module, function, block, has_warps);
    }

    // A block that does not fit becomes one row, and each invocation runs several of its threads.
    let threads = block.iter().product::<u32>();
    let fits =
        threads <= capabilities.invocations && (0..3).all(|axis| block[axis] <= capabilities.workgroup_size[axis]);
    let mut shape = block;
    let mut workgroup = block;
    let mut copies = 1;
    if !fits {
        let widest = (capabilities.invocations.min(capabilities.workgroup_size[0]) / WARP).max(1) * WARP;
        copies = threads.div_ceil(widest);
        let width = threads.div_ceil(copies).next_multiple_of(if has_warps { WARP } else { 1 });
        shape = [width * copies, 1, 1];
        workgroup = [width, 1, 1];
        prepare::number_in_a_row(function, block, width * copies);
    }

    if needs_lowering || is_synchronised && !fits {
        simplify(module, function, Some(shape));
        predicate::run(module, function, shape, has_warps);
    } else if fits && !is_rewritten {
        return workgroup;
    }
    if copies > 1 {
        simplify(module, function, Some(shape));
        replicate::run(function, copies, workgroup[0]);
    }
    simplify(module, function, Some(workgroup));
    exchange::drop_idle_barriers(function);
    debug_assert!(is_ready(module, function, workgroup, has_warps), "{}", function.display(module));
    workgroup
}

/// Whether it is, or is made of, a barrier of the whole workgroup.
fn synchronises(op: &Op, has_warps: bool) -> bool {
    op.is_barrier() || op.is_warp_wide() && !has_warps
}

fn has_op(function: &Function, is_wanted: impl Fn(&Op) -> bool) -> bool {
    function.values.iter().any(|(_, instruction)| is_wanted(&instruction.op))
}

/// Whether WGSL can take its barriers as they are.
fn is_ready(module: &Module, function: &Function, shape: [u32; 3], has_warps: bool) -> bool {
    let uniformity = Uniformity::new(module, function, Some(shape), Rules::Wgsl);
    let mut is_ready = true;
    walk(&function.body, &mut |statement| {
        if let Statement::Eval(value) = *statement {
            is_ready &= match function.op(value) {
                Op::Barrier | Op::UniformLoad(_) => uniformity.control(value) == Run::BLOCK,
                op => !synchronises(op, has_warps),
            };
        }
    });
    is_ready
}

/// Whether `is_wanted` holds of a statement in `block`, at any depth.
fn contains(block: &[Statement], is_wanted: &impl Fn(&Statement) -> bool) -> bool {
    block.iter().any(|statement| is_wanted(statement) || statement.blocks().any(|nested| contains(nested, is_wanted)))
}
