//! What a kernel needs of a launch, and whether WebGPU can run it at all.

use std::collections::BTreeMap;

use gpu_core::Result;
use gpu_lang::analysis::{PointsTo, Root};
use gpu_lang::ir::{Function, Kernel, Module, Object, Op, Space, Statement, Type, Value, walk};
use gpu_lang::printf::string_arguments;

use crate::segments::segment_of;
use crate::variant::Heap;
use crate::{Origin, Pointer, Summary};
use gpu_lang::ir::{Binary, Unary};

/// The values that `function` computes, in order.
pub(crate) fn evaluated(function: &Function) -> Vec<Value> {
    let mut values = Vec::new();
    walk(&function.body, &mut |statement| {
        if let Statement::Eval(value) = statement {
            values.push(*value);
        }
    });
    values
}

/// Where a launch finds the memory of `root`, if that is in a buffer.
pub(crate) fn origin(module: &Module, root: Root) -> Option<Origin> {
    match root {
        Root::Buffer { argument, offset } => Some(Origin::Argument { param: argument, offset }),
        Root::Object(Object::Global(id)) => segment_of(&module.globals[id]).map(Origin::Module),
        _ => None,
    }
}

fn is_immutable(module: &Module, root: Root) -> bool {
    matches!(root, Root::Object(Object::Global(id)) if module.globals[id].space == Space::Immutable)
}

pub(crate) fn summarise(module: &Module, kernel: &Kernel, function: &Function, roots: &PointsTo) -> Summary {
    let mut summary = Summary { max_threads: kernel.max_threads, ..Summary::default() };
    let mut named = Vec::new();
    for value in evaluated(function) {
        match function.op(value) {
            Op::Print(_) => summary.prints = true,
            Op::Fail(_) => summary.fails = true,
            op if op.is_barrier() || op.is_warp_wide() => summary.cooperates = true,
            Op::AddressOf(_) | Op::Load { .. } => named.extend(roots.roots(value)),
            _ => {}
        }
    }
    named.extend(roots.used().map(|(root, _)| root));
    named.sort_unstable();
    named.dedup();
    let mut pointers = BTreeMap::new();
    for root in named {
        let usage = roots.usage(root);
        summary.cooperates |= usage.volatile;
        match (origin(module, root), root) {
            // A string that is only printed never leaves the host.
            (Some(_), _) if is_immutable(module, root) && !usage.read => {}
            (Some(origin), _) => {
                let pointer = pointers.entry(origin).or_insert(Pointer { origin, read: false, written: false });
                pointer.read |= usage.read;
                pointer.written |= usage.written;
            }
            (None, Root::Object(Object::Global(id))) => {
                let global = &module.globals[id];
                summary.dynamic_shared |= global.space == Space::DynamicShared;
                summary.static_shared = summary.static_shared.saturating_add(global.size);
            }
            _ => {}
        }
    }
    summary.pointers = pointers.into_values().collect();
    summary.heap = heap(module, function, roots);
    summary.fails |= summary.heap.is_some();
    summary
}

/// What the kernel does that needs true addresses, if anything.
fn heap(module: &Module, function: &Function, roots: &PointsTo) -> Option<Heap> {
    let in_buffer = |root: &Root| origin(module, *root).is_some();
    let is_device_memory = |root: &Root| *root == Root::Unknown || in_buffer(root);
    let is_address = |root: &Root| in_buffer(root) && !is_immutable(module, *root);
    let holds_address = |root: Root| {
        let Root::Object(Object::Global(id)) = root else { return false };
        module.globals[id].pointers.iter().any(|to| module.globals[to.target].space != Space::Immutable)
    };
    let mixes =
        |from: Value, to: Value| roots.roots(from).contains(&Root::Unknown) && roots.roots(to).iter().any(in_buffer);

    let mut stores = false;
    let mut compares = false;
    for value in evaluated(function) {
        match *function.op(value) {
            Op::Store { address, value, .. }
            | Op::Atomic { address, value, .. }
            | Op::CompareExchange { address, value, .. } => {
                stores |= roots.roots(address).iter().any(is_device_memory)
                    && roots.roots(value).iter().any(is_address)
                    && may_be_whole_address(function, value);
            }
            Op::Compare(_, left, right) if function.type_of(left) == Type::Ptr => {
                compares |= mixes(left, right) || mixes(right, left);
            }
            // The distance from a stored pointer to a given one.
            Op::Binary(Binary::Sub, left, right) => compares |= mixes(left, right) || mixes(right, left),
            _ => {}
        }
    }
    let follows = roots.used().any(|(root, _)| root == Root::Unknown || holds_address(root));
    let written = roots.used().any(|(root, usage)| usage.written && is_device_memory(&root));
    (follows || stores || compares).then_some(Heap { follows, stores, written })
}

/// Whether a value that was made from a pointer may still be one. The distance between two is not.
fn may_be_whole_address(function: &Function, value: Value) -> bool {
    match *function.op(value) {
        Op::Binary(Binary::Div | Binary::UnsignedDiv | Binary::ShiftRight, ..) => false,
        Op::Binary(Binary::Sub, _, right) => !matches!(function.op(right), Op::Unary(Unary::Bitcast, _)),
        _ => function.type_of(value).size() == 8,
    }
}

/// Refuses what no variant of the kernel could do.
pub(crate) fn check(module: &Module, function: &Function, roots: &PointsTo) -> Result<()> {
    for value in evaluated(function) {
        if let Some(problem) = problem(module, roots, function.op(value)) {
            return Err(module.error(function.values[value].place, problem));
        }
    }
    Ok(())
}

fn problem(module: &Module, roots: &PointsTo, op: &Op) -> Option<&'static str> {
    match op {
        Op::Clock => Some("a WebGPU shader has no clock"),
        Op::Print(arguments) => {
            let is_literal = |value: &Value| {
                roots.roots(*value).iter().all(|&root| root == Root::Null || is_immutable(module, root))
            };
            let (format, arguments) = arguments.split_first()?;
            let mut strings = roots.roots(*format).iter().flat_map(|root| match *root {
                Root::Object(Object::Global(id)) => string_arguments(&module.globals[id].initial),
                _ => Vec::new(),
            });
            let printable = is_literal(format) && strings.all(|index| arguments.get(index).is_none_or(is_literal));
            (!printable).then_some("on WebGPU, the format of `printf` and what `%s` prints have to be string literals")
        }
        _ => None,
    }
}
