//! Chooses each array's element: the widest and plainest that all its accesses allow.
//!
//! No element is wider than a store, since WGSL lets a write to a part of one disturb the rest.

use gpu_lang::ir::{Atomic, Function, List, Op, Type};

use super::merge::width;
use super::{Home, Layout, Merges, RegionId};
use crate::Capabilities;
use crate::survey::evaluated;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Element {
    /// One, two or four of `I32` or `F32`.
    Plain(Type, u32),
    /// A `u16`.
    Short,
    /// An atomic `I32`, `I64` or `F32`.
    Atomic(Type),
}

impl Element {
    pub fn bytes(self) -> u32 {
        match self {
            Self::Plain(_, lanes) => 4 * lanes,
            Self::Short => 2,
            Self::Atomic(ty) => ty.size(),
        }
    }
}

/// What is done to an array.
#[derive(Clone)]
struct Demands {
    only_floats: bool,
    narrowest_store: u32,
    least_aligned: u32,
    most_aligned: u32,
    /// The size of the widest atomic access; 0 if there is none.
    widest_atomic: u32,
    adds_floats: bool,
}

pub(super) fn choose(
    function: &Function,
    layout: &Layout,
    merges: &Merges,
    capabilities: &Capabilities,
) -> List<RegionId, Element> {
    let mut demands = layout.regions.table(Demands {
        only_floats: true,
        narrowest_store: 16,
        least_aligned: 16,
        most_aligned: 4,
        widest_atomic: 0,
        adds_floats: false,
    });
    for value in evaluated(function) {
        for target in layout.targets(value) {
            let region = &layout.regions[target.region];
            let demands = &mut demands[target.region];
            let op = function.op(value);
            let unit = merges.alignment(value).unit;
            let data = if let Op::Store { value, .. } | Op::Atomic { value, .. } = *op { value } else { value };
            demands.only_floats &= function.type_of(data) == Type::F32;
            demands.least_aligned = demands.least_aligned.min(unit);
            demands.most_aligned = demands.most_aligned.max(unit);
            let is_atomic = match op {
                // Only an atomic access is sure to reach memory each time.
                Op::Load { access, .. } | Op::Store { access, .. } => access.volatile,
                Op::UniformLoad(_) => false,
                _ => true,
            };
            if is_atomic && region.written {
                demands.widest_atomic = demands.widest_atomic.max(width(function, value));
            }
            if region.is_fenced() {
                demands.widest_atomic = demands.widest_atomic.max(4);
            }
            demands.adds_floats |= matches!(op, Op::Atomic { op: Atomic::Add, .. });
            let stored: u32 = merges.group(&value).iter().map(|part| width(function, *part)).sum();
            if matches!(op, Op::Store { .. }) && stored > 0 {
                demands.narrowest_store = demands.narrowest_store.min(stored);
            }
        }
    }
    let mut elements = List::default();
    for (id, region) in layout.regions.iter() {
        elements.push(element(region.home, &demands[id], capabilities));
    }
    elements
}

fn element(home: Home, demands: &Demands, capabilities: &Capabilities) -> Element {
    let scalar = if demands.only_floats { Type::F32 } else { Type::I32 };
    let adds_natively = demands.only_floats && demands.adds_floats && capabilities.float_atomics && home.is_buffer();
    match (home, demands.widest_atomic, demands.narrowest_store) {
        (Home::Argument(_), ..) => Element::Plain(Type::I32, 4),
        (Home::Function, ..) => Element::Plain(scalar, 1),
        (_, 8, _) if capabilities.i64 && capabilities.i64_atomics => Element::Atomic(Type::I64),
        (_, 1.., _) if adds_natively => Element::Atomic(Type::F32),
        (_, 0, 2) if capabilities.i16 => Element::Short,
        (_, 1.., _) | (_, _, ..4) => Element::Atomic(Type::I32),
        // Drivers merge scalar accesses to workgroup memory, but not those to components that vary.
        (Home::Workgroup, _, store) => Element::Plain(scalar, store.min(demands.least_aligned).max(4) / 4),
        (_, _, store) => Element::Plain(scalar, store.min(demands.most_aligned) / 4),
    }
}
