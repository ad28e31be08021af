//! Keeps locals in variables, where every access is at a known offset.
//!
//! A local is cut wherever a store starts or ends, so that each store sets whole pieces. A load
//! gathers its bytes from the pieces that it overlaps, whatever their widths and types.

use crate::ir::{
    Access, Binary, Builder, Function, List, LocalId, Object, Op, Role, Statement, Type, Unary, Value, Variable, walk,
};

/// Where a pointer points: a local, and the offset if that is a constant.
type Target = Option<(LocalId, Option<i64>)>;

/// How a local is used.
#[derive(Clone, Default)]
struct Uses {
    has_escaped: bool,
    is_indexed: bool,
    is_read: bool,
    /// The start, size and type of each access, and whether it is a store.
    accesses: Vec<(u32, u32, Type, bool)>,
}

#[derive(Clone, Copy)]
struct Piece {
    start: u32,
    end: u32,
    /// If the piece is smaller than its type, the bits above it are zero.
    variable: Variable,
}

/// Returns whether any local was promoted.
pub(super) fn run(function: &mut Function) -> bool {
    if function.locals.is_empty() {
        return false;
    }
    let (targets, uses) = survey(function);
    let mut pieces = function.locals.table(None);
    for (local, uses) in uses.iter().filter(|(_, uses)| !uses.has_escaped) {
        pieces[local] = if uses.is_read { (!uses.is_indexed).then(|| cut(function, uses)) } else { Some(Vec::new()) };
    }
    if pieces.iter().all(|(_, pieces)| pieces.is_none()) {
        return false;
    }
    let promoted = |address: Value| {
        let (local, offset) = targets[address]?;
        let start = offset.and_then(|offset| u32::try_from(offset).ok()).unwrap_or(u32::MAX);
        Some((pieces[local].as_deref()?, start))
    };
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let &Statement::Eval(result) = statement else { return false };
            match *builder.function.op(result) {
                Op::Load { address, access } => promoted(address).map(|(pieces, start)| {
                    let value = load(builder, pieces, start, access, builder.function.type_of(result));
                    builder.redefine(result, value);
                }),
                Op::Store { address, value, access } => {
                    promoted(address).map(|(pieces, start)| store(builder, pieces, start, access, value))
                }
                _ => None,
            }
            .is_some()
        });
    });
    true
}

fn survey(function: &Function) -> (List<Value, Target>, List<LocalId, Uses>) {
    let mut targets: List<Value, Target> = function.values.table(None);
    let mut uses = function.locals.table(Uses::default());
    for (id, local) in function.locals.iter() {
        // Other calls of the function use it too.
        uses[id].has_escaped = local.role == Role::FrameCount;
    }
    let mut is_read = function.variables.table(false);
    let reads = function
        .values
        .iter()
        .filter_map(|(_, found)| if let Op::Get(variable) = found.op { Some(variable) } else { None });
    for variable in reads.chain(function.result) {
        is_read[variable] = true;
    }
    walk(&function.body, &mut |statement| {
        let mut escape = |target: Target| target.into_iter().for_each(|(local, _)| uses[local].has_escaped = true);
        let value = match *statement {
            Statement::Eval(value) => value,
            Statement::Set(variable, value) if is_read[variable] => return escape(targets[value]),
            _ => return,
        };
        let moved = |base: Value, bytes: Option<i64>| {
            targets[base].map(|(local, offset)| (local, offset.zip(bytes).map(|(a, b)| a.wrapping_add(b))))
        };
        let (address, access, ty, is_store) = match *function.op(value) {
            Op::AddressOf(Object::Local(local)) => return targets[value] = Some((local, Some(0))),
            Op::Copy(base) => return targets[value] = targets[base],
            Op::Offset(base, bytes) => return targets[value] = moved(base, Some(bytes)),
            Op::Element { base, index, stride, .. } => {
                let index = function.constant(index).and_then(|index| i32::try_from(index).ok());
                return targets[value] = moved(base, index.map(|index| stride.wrapping_mul(index.into())));
            }
            Op::Load { address, access } => (address, access, function.type_of(value), false),
            Op::Store { address, value, access } => {
                escape(targets[value]);
                (address, access, function.type_of(value), true)
            }
            ref op => return op.for_each_operand(|operand| escape(targets[operand])),
        };
        let Some((local, offset)) = targets[address] else { return };
        let uses = &mut uses[local];
        let bytes = u32::from(access.bytes);
        uses.is_read |= !is_store;
        uses.is_indexed |= offset.is_none();
        // An access outside the local is left with no piece, and so does nothing.
        let last = i64::from(function.locals[local].size) - i64::from(bytes);
        if let Some(start) = offset.filter(|offset| (0..=last).contains(offset)) {
            uses.accesses.push((start as u32, bytes, ty, is_store));
        }
    });
    (targets, uses)
}

fn integer(bytes: u32) -> Type {
    if bytes > 4 { Type::I64 } else { Type::I32 }
}

fn cut(function: &mut Function, uses: &Uses) -> Vec<Piece> {
    let mut accesses = uses.accesses.clone();
    accesses.sort_unstable();
    accesses.dedup();
    let mut cuts: Vec<u32> =
        accesses.iter().filter(|access| access.3).flat_map(|&(start, bytes, ..)| [start, start + bytes]).collect();
    cuts.sort_unstable();
    cuts.dedup();
    let pieces = cuts.windows(2).filter_map(|pair| {
        let start = pair[0];
        let end = pair[1];
        let near = &accesses[accesses.partition_point(|access| access.0.saturating_add(8) <= start)..];
        let mut stores =
            near.iter().take_while(|access| access.0 < end).filter(|access| access.3 && access.0 + access.1 > start);
        let &(_, _, first, _) = stores.clone().next()?;
        let is_plain = stores.all(|&(at, bytes, ty, _)| (at, at + bytes, ty) == (start, end, first));
        Some(Piece {
            start,
            end,
            variable: function.variables.push(if is_plain { first } else { integer(end - start) }),
        })
    });
    pieces.collect()
}

fn overlapping(pieces: &[Piece], start: u32, end: u32) -> impl Iterator<Item = Piece> {
    pieces[pieces.partition_point(|piece| piece.end <= start)..]
        .iter()
        .copied()
        .take_while(move |piece| piece.start < end)
}

/// The same bits in another type of the same size.
fn retype(builder: &mut Builder, mut value: Value, ty: Type) -> Value {
    if builder.function.type_of(value) != ty {
        for ty in [integer(ty.size()), ty] {
            if builder.function.type_of(value) != ty {
                value = builder.unary(Unary::Bitcast, ty, value);
            }
        }
    }
    value
}

/// `bytes` of `value` after the first `skip`, as an integer of type `ty`.
fn extract(builder: &mut Builder, value: Value, skip: u32, bytes: u32, ty: Type) -> Value {
    let from = integer(builder.function.type_of(value).size());
    let mut value = retype(builder, value, from);
    if skip > 0 {
        let count = builder.word(8 * skip);
        value = builder.binary(Binary::UnsignedShiftRight, value, count);
    }
    if from != ty {
        value = builder.unary(if ty == Type::I32 { Unary::Truncate } else { Unary::ZeroExtend }, ty, value);
    }
    if bytes < ty.size() {
        let mask = builder.constant(ty, (1 << (8 * bytes)) - 1);
        value = builder.binary(Binary::And, value, mask);
    }
    value
}

fn load(builder: &mut Builder, pieces: &[Piece], start: u32, access: Access, ty: Type) -> Value {
    let end = start.saturating_add(access.bytes.into());
    let mut gathered = None;
    for piece in overlapping(pieces, start, end) {
        let mut part = builder.get(piece.variable);
        let from = piece.start.max(start);
        let to = piece.end.min(end);
        if (piece.start, piece.end) != (start, end) {
            part = extract(builder, part, from - piece.start, to - from, integer(ty.size()));
        }
        if from > start {
            let count = builder.word(8 * (from - start));
            part = builder.binary(Binary::ShiftLeft, part, count);
        }
        gathered = Some(gathered.map_or(part, |low| builder.binary(Binary::Or, low, part)));
    }
    let gathered = gathered.unwrap_or_else(|| builder.constant(ty, 0));
    let value = retype(builder, gathered, ty);
    // A volatile float is there to keep a rounding.
    if access.volatile && ty.is_float() { builder.unary(Unary::Rounded, ty, value) } else { value }
}

fn store(builder: &mut Builder, pieces: &[Piece], start: u32, access: Access, value: Value) {
    for piece in
        overlapping(pieces, start, start.saturating_add(access.bytes.into())).filter(|piece| piece.start >= start)
    {
        let ty = builder.function.variables[piece.variable];
        let bytes = piece.end - piece.start;
        let is_whole = bytes == builder.function.type_of(value).size();
        let part = if is_whole { value } else { extract(builder, value, piece.start - start, bytes, integer(bytes)) };
        let part = retype(builder, part, ty);
        builder.set(piece.variable, part);
    }
}

/// Makes an access through a choice of pointers a choice of accesses, where that may free a local,
/// as in `std::max`. Returns whether there was any.
pub(super) fn split_choices(function: &mut Function) -> bool {
    /// Choices within choices that are followed.
    const DEPTH: u32 = 3;
    fn frees(function: &Function, pointer: Value, depth: u32) -> bool {
        match *function.op(function.split_offset(pointer).0) {
            Op::AddressOf(Object::Local(_)) => depth < DEPTH,
            Op::Select(_, a, b) if depth > 0 => frees(function, a, depth - 1) || frees(function, b, depth - 1),
            _ => false,
        }
    }
    let is_wanted = |function: &Function, op: &Op| matches!(*op, Op::Load { address, .. } | Op::Store { address, .. } if frees(function, address, DEPTH));
    if !function.values.iter().any(|(_, instruction)| is_wanted(function, &instruction.op)) {
        return false;
    }
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let &Statement::Eval(result) = statement else { return false };
            let op = builder.function.op(result).clone();
            let ty = builder.function.type_of(result);
            let Some(address) = op.address().filter(|_| is_wanted(&builder.function, &op)) else { return false };
            let (choice, offset) = builder.function.split_offset(address);
            let Op::Select(condition, a, b) = *builder.function.op(choice) else { return false };
            let loaded = (ty != Type::Void).then(|| builder.variable(ty));
            let [then, otherwise] = [a, b].map(|base| {
                builder.block(|builder| {
                    let mut op = op.clone();
                    if let Op::Load { address, .. } | Op::Store { address, .. } = &mut op {
                        *address = builder.offset(base, offset);
                    }
                    let value = builder.emit(ty, op);
                    if let Some(loaded) = loaded {
                        builder.set(loaded, value);
                    }
                })
            });
            builder.push(Statement::If { condition, then, otherwise });
            if let Some(loaded) = loaded {
                let value = builder.get(loaded);
                builder.redefine(result, value);
            }
            true
        });
    });
    true
}
