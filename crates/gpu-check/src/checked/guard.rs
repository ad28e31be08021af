//! Gives each access a condition under which it is safe.
//!
//! Beside each pointer run two numbers: which root it started from, and how far it has moved. The condition tests
//! those alone, so it holds whatever the kernel has done. The analysis of pointers only says which roots to test for.

use gpu_core::{Result, Signature};
use gpu_lang::Place;
use gpu_lang::analysis::{PointsTo, Root, find_wait};
use gpu_lang::ir::{
    Binary, Builder, Compare, Function, GlobalId, Module, Object, Op, Space, Statement, Type, Unary, Value, Variable,
};
use gpu_lang::passes::{Options, optimise};
use rustc_hash::FxHashMap;

/// A thread's arrays are cleared at its start, and have to fit any backend's stack.
const MAX_LOCAL_BYTES: u64 = 64 << 10;

/// An access or a failure that has to be proven harmless, or else tested.
pub(super) struct Site {
    pub(super) value: Value,
    pub(super) condition: Value,
    pub(super) place: Place,
    pub(super) message: String,
}

/// A kernel with its conditions. After its own arguments comes one of sizes, as `I64`s: that of dynamic shared
/// memory, and for each pointer the length of its view and the low four bits of its address.
pub(super) struct Guarded {
    pub(super) module: Module,
    pub(super) function: Function,
    pub(super) sites: Vec<Site>,
    /// The globals that the runtime keeps in buffers.
    pub(super) variables: Vec<GlobalId>,
    /// Whether the kernel may write through each parameter.
    pub(super) is_written: Vec<bool>,
}

/// A root's start and size, and how far that start is past a multiple of 16.
#[derive(Clone, Copy)]
struct Extent {
    number: Value,
    start: Value,
    bytes: Value,
    skew: Value,
}

#[derive(Clone, Copy)]
struct Shadow {
    root: Value,
    offset: Value,
}

struct Guard<'a> {
    module: &'a Module,
    signature: &'a Signature,
    pointers: &'a PointsTo,
    extents: FxHashMap<Root, Extent>,
    shadows: FxHashMap<Value, Shadow>,
    shadow_variables: FxHashMap<Variable, [Variable; 2]>,
    sites: Vec<Site>,
}

impl Guarded {
    pub(super) fn new(mut module: Module, signature: &Signature) -> Result<Self> {
        let mut options = Options::default();
        // The backend unrolls to its own taste, once it knows the block.
        options.unroll_small = 0;
        options.flattens_recursion = true;
        let mut function = optimise(&module, 0, None, &options)?;
        let kernel = &module.kernels[0];
        let pointers = PointsTo::new(&module, kernel, &function);
        if let Some((place, what)) = find_unsafe(&module, signature, &function, &pointers) {
            return Err(module.error(place, format!("a checked kernel cannot {what}")));
        }
        let extents = Default::default();
        let shadows = Default::default();
        let shadow_variables = Default::default();
        let sites = Default::default();
        let mut guard =
            Guard { module: &module, signature, pointers: &pointers, extents, shadows, shadow_variables, sites };
        function.rebuild(|builder, body| {
            guard.measure_roots(builder);
            builder.rewrite(body, &mut |builder, statement| guard.statement(builder, statement));
        });
        let is_kept = |space| !matches!(space, Space::Shared | Space::DynamicShared);
        let variables = module.globals.iter().filter(|(_, global)| is_kept(global.space)).map(|(id, _)| id).collect();
        let is_written = (0..kernel.params.len() as u32)
            .map(|argument| pointers.usage(Root::Buffer { argument, offset: 0 }).written);
        let is_written = is_written.collect();
        let sites = guard.sites;
        module.functions = Default::default();
        Ok(Self { module, function, sites, variables, is_written })
    }
}

/// The first thing that no guard can make safe.
fn find_unsafe(
    module: &Module,
    signature: &Signature,
    function: &Function,
    pointers: &PointsTo,
) -> Option<(Place, String)> {
    let mut params = module.kernels[0].params.iter().zip(signature.params());
    if let Some((_, param)) = params.find(|(own, param)| !own.pointers.is_empty() && param.pointee.is_none()) {
        return Some((function.place, format!("take pointers inside a struct, as `{}` has", param.name)));
    }
    if let Some((_, global)) = module.globals.iter().find(|(_, global)| !global.pointers.is_empty()) {
        return Some((
            function.place,
            format!("use a variable that starts with pointers in it, as `{}` does", global.name),
        ));
    }
    if function.locals.iter().map(|(_, local)| u64::from(local.size)).sum::<u64>() > MAX_LOCAL_BYTES {
        return Some((function.place, format!("have over {MAX_LOCAL_BYTES} bytes of local arrays")));
    }
    if let Some(wait) = find_wait(module, function, pointers, None) {
        return Some((wait.place, format!("run this, which a skipped access could make endless: {}", wait.reason)));
    }
    function.values.iter().find_map(|(_, instruction)| {
        let what = match instruction.op {
            Op::Print(ref operands) if super::print::call(module, function, operands).is_none() => {
"call printf unless its format and strings are literals, and each conversion has an argument of its type"
}
            Op::TileBarrier(_) => "wait at a barrier for a tile of several warps",
            ref op if pointers.roots(op.address()?).contains(&Root::Unknown) => {
                "follow a pointer that is read from device memory or made of a number"
            }
            _ => return None,
        };
        Some((instruction.place, what.to_owned()))
    })
}

impl Guard<'_> {
    fn measure_roots(&mut self, b: &mut Builder) {
        let params = self.signature.params();
        let sizes = b.emit(Type::Ptr, Op::AddressOf(Object::Argument(params.len() as u32)));
        let size = |b: &mut Builder, index: usize| {
            let address = b.offset(sizes, 8 * index as i64);
            b.load(Type::I64, address)
        };
        let zero = b.constant(Type::I64, 0);
        for (root, _) in self.pointers.used() {
            let (start, bytes, skew) = match root {
                Root::Buffer { argument, .. } => {
                    let index = params[..argument as usize].iter().filter(|param| param.pointee.is_some()).count();
                    let cell = b.emit(Type::Ptr, Op::AddressOf(Object::Argument(argument)));
                    (b.load(Type::Ptr, cell), size(b, 1 + 2 * index), size(b, 2 + 2 * index))
                }
                Root::Object(object) => {
                    let bytes = match object {
                        Object::Global(id) if self.module.globals[id].space == Space::DynamicShared => size(b, 0),
                        Object::Global(id) => b.constant(Type::I64, self.module.globals[id].size.into()),
                        Object::Local(id) => b.constant(Type::I64, b.function.locals[id].size.into()),
                        Object::Argument(index) => b.constant(Type::I64, params[index as usize].ty.size as u64),
                    };
                    (b.emit(Type::Ptr, Op::AddressOf(object)), bytes, zero)
                }
                Root::Null | Root::Unknown => continue,
            };
            let number = b.word(1 + self.extents.len() as u32);
            self.extents.insert(root, Extent { number, start, bytes, skew });
        }
    }

    fn statement(&mut self, b: &mut Builder, statement: &Statement) -> bool {
        match *statement {
            Statement::Set(variable, value) if b.function.type_of(value) == Type::Ptr => {
                let [root, offset] = self.variables_of(b, variable);
                let shadow = self.shadows[&value];
                b.set(root, shadow.root);
                b.set(offset, shadow.offset);
                false
            }
            Statement::Eval(value) => {
                let op = b.function.op(value).clone();
                if let Some(address) = op.address() {
                    self.access(b, value, &op, address);
                } else if let Op::Fail(message) = &op {
                    let condition = b.constant(Type::Bool, 0);
                    let place = b.place;
                    let message = format!("a thread {message} at {}", self.module.describe(place));
                    self.sites.push(Site { value, condition, place, message });
                }
                b.push(statement.clone());
                if b.function.type_of(value) == Type::Ptr {
                    let shadow = self.shadow(b, value, &op);
                    self.shadows.insert(value, shadow);
                }
                true
            }
            _ => false,
        }
    }

    fn variables_of(&mut self, b: &mut Builder, variable: Variable) -> [Variable; 2] {
        *self.shadow_variables.entry(variable).or_insert_with(|| [b.variable(Type::I32), b.variable(Type::I64)])
    }

    fn shadow(&mut self, b: &mut Builder, pointer: Value, op: &Op) -> Shadow {
        let moved = |b: &mut Builder, base: Value, by: Value| {
            let shadow = self.shadows[&base];
            Shadow { offset: b.binary(Binary::Add, shadow.offset, by), ..shadow }
        };
        match *op {
            Op::Offset(base, bytes) => {
                let by = b.constant(Type::I64, bytes as u64);
                moved(b, base, by)
            }
            Op::Element { base, mut index, stride, signed } => {
                if b.function.type_of(index) == Type::I32 {
                    index = b.unary(if signed { Unary::SignExtend } else { Unary::ZeroExtend }, Type::I64, index);
                }
                let stride = b.constant(Type::I64, stride as u64);
                let by = b.binary(Binary::Mul, index, stride);
                moved(b, base, by)
            }
            Op::Select(condition, x, y) => {
                let x = self.shadows[&x];
                let y = self.shadows[&y];
                Shadow { root: b.select(condition, x.root, y.root), offset: b.select(condition, x.offset, y.offset) }
            }
            Op::Get(variable) => {
                let [root, offset] = self.variables_of(b, variable).map(|variable| b.get(variable));
                Shadow { root, offset }
            }
            _ => match self.root_at_start(&b.function, pointer) {
                Some(root) => {
                    let root = self.extents.get(&root).map_or_else(|| b.word(0), |extent| extent.number);
                    Shadow { root, offset: b.constant(Type::I64, 0) }
                }
                None => self.search(b, pointer),
            },
        }
    }

    /// The root that a pointer plainly is the start of.
    fn root_at_start(&self, function: &Function, pointer: Value) -> Option<Root> {
        match *function.op(pointer) {
            Op::AddressOf(object) => Some(Root::Object(object)),
            Op::Load { address, .. } => match function.fixed_address(address)? {
                (Object::Argument(argument), 0) if self.signature.params()[argument as usize].pointee.is_some() => {
                    Some(Root::Buffer { argument, offset: 0 })
                }
                _ => None,
            },
            _ => None,
        }
    }

    /// A pointer that was in memory or in a number belongs to the root that it lies in. Failing that, it is taken for
    /// one that has left the first, and may come back.
    fn search(&self, b: &mut Builder, pointer: Value) -> Shadow {
        let address = b.unary(Unary::Bitcast, Type::I64, pointer);
        let mut found = None;
        for extent in self.pointers.roots(pointer).iter().filter_map(|root| self.extents.get(root)) {
            let start = b.unary(Unary::Bitcast, Type::I64, extent.start);
            let offset = b.binary(Binary::Sub, address, start);
            let is_inside = b.compare(Compare::UnsignedLess, offset, extent.bytes);
            found = Some(found.map_or(Shadow { root: extent.number, offset }, |other: Shadow| Shadow {
                root: b.select(is_inside, extent.number, other.root),
                offset: b.select(is_inside, offset, other.offset),
            }));
        }
        found.unwrap_or_else(|| Shadow { root: b.word(0), offset: address })
    }

    fn access(&mut self, b: &mut Builder, value: Value, op: &Op, address: Value) {
        let [bytes, align] = match *op {
            Op::Load { access, .. } | Op::Store { access, .. } => [access.bytes, access.align].map(u64::from),
            Op::AtomicLoad { bytes, .. } | Op::CompareExchange { bytes, .. } => [bytes.into(); 2],
            _ => [b.function.type_of(value).size().into(); 2],
        };
        let writes = !matches!(op, Op::Load { .. } | Op::AtomicLoad { .. });
        let is_atomic = !matches!(op, Op::Load { .. } | Op::Store { .. });
        let mut condition = b.constant(Type::Bool, 0);
        let mut names = Vec::new();
        for &root in self.pointers.roots(address) {
            let (name, is_allowed) = match root {
                Root::Buffer { argument, .. } => (&self.signature.params()[argument as usize].name, true),
                Root::Object(Object::Argument(index)) => {
                    let param = &self.signature.params()[index as usize];
                    (&param.name, !writes && !is_atomic && align <= param.ty.align as u64)
                }
                // A GPU has no atomics in a thread's own memory.
                Root::Object(Object::Local(id)) => (&b.function.locals[id].name, !is_atomic),
                Root::Object(Object::Global(id)) => {
                    let global = &self.module.globals[id];
                    (&global.name, !writes || !matches!(global.space, Space::Constant | Space::Immutable))
                }
                Root::Null | Root::Unknown => continue,
            };
            names.push(format!("`{name}`"));
            if is_allowed {
                let is_safe = self.is_inside(b, address, root, bytes, align);
                condition = if names.len() == 1 { is_safe } else { b.binary(Binary::Or, condition, is_safe) };
            }
        }
        if b.function.constant(condition) != Some(1) {
            let place = b.place;
            let verb = if writes { "write to" } else { "read of" };
            let names = if names.is_empty() { "a null pointer".to_owned() } else { names.join(" or ") };
            let message = format!(
                "a {verb} {names} at {} was out of bounds, misaligned or forbidden, and was skipped",
                self.module.describe(place)
            );
            self.sites.push(Site { value, condition, place, message });
        }
    }

    fn is_inside(&self, b: &mut Builder, address: Value, root: Root, bytes: u64, align: u64) -> Value {
        let extent = self.extents[&root];
        let shadow = self.shadows[&address];
        let with = |b: &mut Builder, op, value: Value, bits: u64| {
            let constant = b.constant(if op == Binary::UnsignedShiftRight { Type::I32 } else { Type::I64 }, bits);
            b.binary(op, value, constant)
        };
        let (fits, position) = match *b.function.op(address) {
            // The usual case needs only one comparison of 32 bits in each thread.
            Op::Element { base, index, stride: stride @ 1.., signed }
                if self.root_at_start(&b.function, base) == Some(root)
                    && b.function.type_of(index) == Type::I32
                    && (stride as u64).is_power_of_two()
                    && stride as u64 >= align =>
            {
                let room = with(b, Binary::Add, extent.bytes, stride as u64 - bytes);
                let count = with(b, Binary::UnsignedShiftRight, room, stride.trailing_zeros().into());
                let count = with(b, Binary::UnsignedMin, count, if signed { 1 << 31 } else { u32::MAX.into() });
                let count = b.unary(Unary::Truncate, Type::I32, count);
                (b.compare(Compare::UnsignedLess, index, count), extent.skew)
            }
            _ => {
                let starts = with(b, Binary::Sub, extent.bytes, bytes - 1);
                let starts = with(b, Binary::Max, starts, 0);
                let is_own = b.compare(Compare::Equal, shadow.root, extent.number);
                let fits = b.compare(Compare::UnsignedLess, shadow.offset, starts);
                (b.binary(Binary::And, is_own, fits), b.binary(Binary::Add, shadow.offset, extent.skew))
            }
        };
        let excess = with(b, Binary::And, position, align - 1);
        let zero = b.constant(Type::I64, 0);
        let is_aligned = b.compare(Compare::Equal, excess, zero);
        b.binary(Binary::And, fits, is_aligned)
    }
}
