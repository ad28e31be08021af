//! Makes the shaders' matrix product one of cooperative matrices.
//!
//! Vulkan does not say which of a matrix's elements a lane has. This takes them to be those of `mma.sync`, in the order
//! that NVIDIA's driver has, and a probe finds out whether they are.

use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Capability, CooperativeMatrixUse, MemoryAccess, MemoryModel, MemorySemantics, Op, Scope, StorageClass};

use super::{Instruction, insert_after, string};
use crate::MATRIX_PRODUCT;

/// A module that is being added to.
struct Editor<'a> {
    instructions: &'a mut Vec<Instruction>,
    /// Above every id.
    bound: &'a mut u32,
    /// The product's new body.
    body: Vec<Instruction>,
}

/// `shares_buffers` says whether any barrier orders storage buffers.
pub(super) fn use_units(instructions: &mut Vec<Instruction>, bound: &mut u32, shares_buffers: bool) -> Option<()> {
    let mut editor = Editor { instructions, bound, body: Vec::new() };
    editor.replace_product()?;
    editor.adopt_vulkan_memory_model(shares_buffers)?;

    let capabilities = [
        Capability::Float16,
        Capability::CooperativeMatrixKHR,
        Capability::VulkanMemoryModel,
        Capability::VulkanMemoryModelDeviceScope,
    ];
    let mut needs = Vec::from(capabilities.map(|capability| Instruction::new(Op::Capability, &[capability as u32])));
    needs.extend(["SPV_KHR_cooperative_matrix", "SPV_KHR_vulkan_memory_model"].map(Instruction::extension));
    insert_after(instructions, &[Op::Capability], needs)
}

impl Editor<'_> {
    fn new_id(&mut self) -> u32 {
        *self.bound += 1;
        *self.bound - 1
    }

    /// The id of a type or a constant, which is added unless the module has it. That id goes before `operands[id_at]`.
    fn declared(&mut self, op: Op, operands: &[u32], id_at: usize) -> Option<u32> {
        let (before, after) = operands.split_at(id_at);
        let is_same =
            |it: &&Instruction| it.op == op && it.operands[..id_at] == *before && it.operands[id_at + 1..] == *after;
        if let Some(known) = self.instructions.iter().find(is_same) {
            return Some(known.operands[id_at]);
        }
        let id = self.new_id();
        let first_function = self.instructions.iter().position(|it| it.op == Op::Function)?;
        self.instructions.insert(first_function, Instruction::new(op, &[before, &[id], after].concat()));
        Some(id)
    }

    fn type_id(&mut self, op: Op, operands: &[u32]) -> Option<u32> {
        self.declared(op, operands, 0)
    }

    fn constant(&mut self, value: u32) -> Option<u32> {
        let word = self.type_id(Op::TypeInt, &[32, 0])?;
        self.declared(Op::Constant, &[word, value], 1)
    }

    fn matrix_type(&mut self, element: u32, [rows, columns]: [u32; 2], role: CooperativeMatrixUse) -> Option<u32> {
        let [scope, rows, columns, role] =
            [Scope::Subgroup as u32, rows, columns, role as u32].map(|it| self.constant(it));
        self.type_id(Op::TypeCooperativeMatrixKHR, &[element, scope?, rows?, columns?, role?])
    }

    fn compute(&mut self, op: Op, ty: u32, inputs: &[u32]) -> u32 {
        let id = self.new_id();
        self.body.push(Instruction::new(op, &[&[ty, id], inputs].concat()));
        id
    }

    /// The first `count` elements of a vector or a matrix, which have the type `element`.
    fn elements(&mut self, whole: u32, element: u32, count: u32) -> Vec<u32> {
        (0..count).map(|index| self.compute(Op::CompositeExtract, element, &[whole, index])).collect()
    }

    /// The halves in a vector of words.
    fn halves(&mut self, words: u32, count: u32) -> Option<Vec<u32>> {
        let word = self.type_id(Op::TypeInt, &[32, 0])?;
        let half = self.type_id(Op::TypeFloat, &[16])?;
        let pair = self.type_id(Op::TypeVector, &[half, 2])?;
        let mut halves = Vec::new();
        for bits in self.elements(words, word, count) {
            let both = self.compute(Op::Bitcast, pair, &[bits]);
            halves.extend(self.elements(both, half, 2));
        }
        Some(halves)
    }

    fn matrix(&mut self, ty: u32, elements: &[u32]) -> u32 {
        let mut matrix = self.compute(Op::CompositeConstruct, ty, &elements[..1]);
        for (index, &element) in (0..).zip(elements).skip(1) {
            matrix = self.compute(Op::CompositeInsert, ty, &[element, matrix, index]);
        }
        matrix
    }

    fn replace_product(&mut self) -> Option<()> {
        let name = string(MATRIX_PRODUCT);
        let function = self.instructions.iter().find(|it| it.op == Op::Name && it.operands[1..] == name)?.operands[0];
        let is_start = |it: &Instruction| it.op == Op::Function && it.result() == function;
        let start = self.instructions.iter().position(is_start)?;
        let result_type = self.instructions[start].operands[0];
        let [a, b, c] = [1, 2, 3].map(|parameter| self.instructions[start + parameter].result());

        let half = self.type_id(Op::TypeFloat, &[16])?;
        let float = self.type_id(Op::TypeFloat, &[32])?;
        let a_type = self.matrix_type(half, [16, 16], CooperativeMatrixUse::MatrixAKHR)?;
        let b_type = self.matrix_type(half, [16, 8], CooperativeMatrixUse::MatrixBKHR)?;
        let c_type = self.matrix_type(float, [16, 8], CooperativeMatrixUse::MatrixAccumulatorKHR)?;
        let mut a = self.halves(a, 4)?;
        // NVIDIA's driver gives a lane all of its upper row before the lower, where `mma.sync` takes them in turn.
        a[2..6].rotate_left(2);
        let b = self.halves(b, 2)?;
        let c = self.elements(c, float, 4);
        let operands = [self.matrix(a_type, &a), self.matrix(b_type, &b), self.matrix(c_type, &c)];
        let product = self.compute(Op::CooperativeMatrixMulAddKHR, c_type, &operands);
        let sums = self.elements(product, float, 4);
        let result = self.compute(Op::CompositeConstruct, result_type, &sums);
        self.body.push(Instruction::new(Op::ReturnValue, &[result]));

        let start = self.instructions.iter().position(is_start)?;
        let next = |op| Some(start + self.instructions[start..].iter().position(|it| it.op == op)?);
        let old_body = next(Op::Label)? + 1..next(Op::FunctionEnd)?;
        self.instructions.splice(old_body, self.body.drain(..));
        // Some were those of the old body's values.
        self.instructions.retain(|it| !matches!(it.op, Op::Name | Op::MemberName));
        Some(())
    }

    /// Cooperative matrices need that model. In it a barrier orders only the accesses that are marked as shared.
    fn adopt_vulkan_memory_model(&mut self, shares_buffers: bool) -> Option<()> {
        let is_shared = |class: u32| {
            class == StorageClass::Workgroup as u32 || (shares_buffers && class == StorageClass::StorageBuffer as u32)
        };
        let mut shared_types = FxHashSet::default();
        let mut shared_pointers = FxHashSet::default();
        let mut constants = FxHashMap::default();
        let marked = MemoryAccess::NON_PRIVATE_POINTER.bits();
        for Instruction { op, operands } in self.instructions.iter_mut() {
            match (*op, &operands[..]) {
                (Op::MemoryModel, _) => operands[1] = MemoryModel::Vulkan as u32,
                (Op::Constant, &[_, id, value]) => _ = constants.insert(id, value),
                (Op::TypePointer, &[id, class, _]) if is_shared(class) => _ = shared_types.insert(id),
                (Op::AccessChain, &[ty, id, ..]) if shared_types.contains(&ty) => _ = shared_pointers.insert(id),
                (Op::Load, &[_, _, pointer]) | (Op::Store, &[pointer, _]) if shared_pointers.contains(&pointer) => {
                    operands.push(marked);
                }
                _ => {}
            }
        }

        let barriers = self.instructions.iter().filter(|it| it.op == Op::ControlBarrier);
        let passes_on = (MemorySemantics::MAKE_AVAILABLE | MemorySemantics::MAKE_VISIBLE).bits();
        for semantics in Vec::from_iter(barriers.map(|barrier| barrier.operands[2])) {
            let widened = self.constant(constants.get(&semantics)? | passes_on)?;
            let is_old = |it: &&mut Instruction| it.op == Op::ControlBarrier && it.operands[2] == semantics;
            for barrier in self.instructions.iter_mut().filter(is_old) {
                barrier.operands[2] = widened;
            }
        }
        Some(())
    }
}
