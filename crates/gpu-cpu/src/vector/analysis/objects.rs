//! Where a kernel's shared memory and local arrays lie in a worker's scratch memory.

use gpu_lang::analysis::{PointsTo, Root};
use gpu_lang::ir::{Function, GlobalId, LocalId, Module, Object, Op, Space, Statement, Value, walk};
use rustc_hash::FxHashMap;

/// Each object starts on a cache line.
const LINE: u64 = 64;

/// What is known of the memory that an address is in.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Memory {
    /// It is a variable and not a buffer, so offsets in it fit in 31 bits.
    pub(crate) is_small: bool,
    /// No other block can reach it.
    pub(crate) is_private: bool,
    pub(crate) is_buffer: bool,
    pub(crate) is_shared: bool,
    pub(crate) may_be_shared: bool,
    pub(crate) may_be_dynamic: bool,
    /// The argument that it is, if that is a buffer which the kernel never reads.
    pub(crate) output: Option<u32>,
}

impl Memory {
    pub(crate) fn of(module: &Module, pointers: &PointsTo, address: Value) -> Self {
        let roots = pointers.roots(address);
        let is_shared = |root: &Root| matches!(root, Root::Object(Object::Global(id)) if matches!(module.globals[*id].space, Space::Shared | Space::DynamicShared));
        let is_dynamic = |root: &Root| match root {
            Root::Object(Object::Global(id)) => module.globals[*id].space == Space::DynamicShared,
            _ => false,
        };
        let is_small = |root: &Root| match root {
            Root::Object(Object::Global(id)) => module.globals[*id].size < 1 << 30,
            root => matches!(root, Root::Object(_)),
        };
        let is_private = |root: &Root| is_shared(root) || matches!(root, Root::Object(Object::Local(_)));
        Self {
            is_small: !roots.is_empty() && roots.iter().all(is_small),
            is_private: !roots.is_empty() && roots.iter().all(is_private),
            is_buffer: !roots.is_empty() && roots.iter().all(|root| matches!(root, Root::Buffer { .. })),
            is_shared: !roots.is_empty() && roots.iter().all(is_shared),
            output: match *roots {
                [root @ Root::Buffer { argument: argument @ ..64, .. }] if !pointers.usage(root).read => Some(argument),
                _ => None,
            },
            may_be_shared: roots.iter().any(is_shared),
            may_be_dynamic: roots.iter().any(is_dynamic),
        }
    }
}

pub(crate) struct Objects {
    /// The offset of each static shared variable.
    pub(crate) shared: FxHashMap<GlobalId, u64>,
    pub(crate) shared_bytes: u64,
    /// The offset of each local among those of one thread, and their size together.
    pub(crate) locals: FxHashMap<LocalId, u64>,
    pub(crate) local_bytes: u64,
    /// The locals whose threads' copies are interleaved, with the size of their elements.
    /// The same element of every lane is then one vector.
    pub(crate) interleaved: FxHashMap<LocalId, u8>,
    /// The local that each address is in, where it plainly comes from one.
    local_of: FxHashMap<Value, LocalId>,
}

impl Objects {
    pub(crate) fn new(module: &Module, function: &Function) -> Self {
        let mut objects = Self {
            shared: FxHashMap::default(),
            shared_bytes: 0,
            locals: FxHashMap::default(),
            local_bytes: 0,
            interleaved: FxHashMap::default(),
            local_of: FxHashMap::default(),
        };
        // An address that is used as anything but the place of an access has to be a real one.
        let mut escaped = Vec::new();
        walk(&function.body, &mut |statement| match statement {
            Statement::Eval(value) => objects.visit(module, function, *value, &mut escaped),
            Statement::Set(_, value) => escaped.extend(objects.local_of.get(value)),
            _ => {}
        });
        objects.interleaved.retain(|local, _| !escaped.contains(local));
        objects
    }

    fn visit(&mut self, module: &Module, function: &Function, value: Value, escaped: &mut Vec<LocalId>) {
        let op = function.op(value);
        let followed = match *op {
            Op::AddressOf(Object::Global(id)) if module.globals[id].space == Space::Shared => {
                let global = &module.globals[id];
                self.shared
                    .entry(id)
                    .or_insert_with(|| place(&mut self.shared_bytes, global.size, LINE.max(global.align.into())));
                None
            }
            Op::AddressOf(Object::Local(id)) => {
                let local = &function.locals[id];
                self.locals
                    .entry(id)
                    .or_insert_with(|| place(&mut self.local_bytes, local.size, local.align.max(16).into()));
                self.local_of.insert(value, id);
                None
            }
            Op::Offset(base, _) | Op::Element { base, .. } => {
                if let Some(local) = self.local_of.get(&base).copied() {
                    self.local_of.insert(value, local);
                }
                Some(base)
            }
            Op::Load { address, access } | Op::Store { address, access, .. } => {
                let local = self.local_of.get(&address);
                escaped.extend(
                    local.filter(|&&local| *self.interleaved.entry(local).or_insert(access.bytes) != access.bytes),
                );
                Some(address).filter(|_| !matches!(*op, Op::Store { value, .. } if value == address))
            }
            _ => None,
        };
        op.for_each_operand(|operand| {
            escaped.extend(self.local_of.get(&operand).filter(|_| Some(operand) != followed))
        });
    }

    /// Whether a step of this address is a step in every lane's copy.
    pub(crate) fn is_interleaved(&self, address: Value) -> bool {
        self.local_of.get(&address).is_some_and(|local| self.interleaved.contains_key(local))
    }
}

/// Takes `size` bytes at the `end` so far.
fn place(end: &mut u64, size: u32, align: u64) -> u64 {
    let start = end.next_multiple_of(align);
    *end = (start + u64::from(size)).next_multiple_of(align);
    start
}
