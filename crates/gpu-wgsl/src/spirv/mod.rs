//! What neither WGSL nor naga can say to a Vulkan driver, and SPIR-V can.

mod floats;
mod matrices;

use naga::back::spv;
use naga::proc::{BoundsCheckPolicies, BoundsCheckPolicy::Unchecked};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use spirv::Op;

pub use self::floats::FloatControls;
use crate::{MATRIX_PRODUCT, order_warp_barriers};

const HEADER_WORDS: usize = 5;
/// The word of the header that is above every id.
const ID_BOUND: usize = 3;

/// Whether naga would have a barrier of `text` order memory for the whole device, which WGSL does not ask.
/// On an NVIDIA GPU that makes a kernel that stores in a loop of barriers several times slower.
pub fn has_wide_barriers(text: &str) -> bool {
    text.contains("storageBarrier") || text.contains("subgroup_sync_buffers")
}

/// Whether `text` multiplies matrices, which only SPIR-V can ask the matrix units to do.
pub fn has_matrix_products(text: &str) -> bool {
    text.contains(&format!("fn {MATRIX_PRODUCT}("))
}

/// `text` as SPIR-V 1.3 with no run-time checks, whose barriers reach only the threads that meet at them, and whose
/// matrix products need cooperative matrices. With `controls`, its floats are strict. Gives `None` if it does not compile.
pub fn compile(text: &str, controls: Option<&FloatControls>) -> Option<Vec<u32>> {
    let module = order_warp_barriers(text).or_else(|| naga::front::wgsl::parse_str(text).ok())?;
    let info = Validator::new(ValidationFlags::all(), Capabilities::all()).validate(&module).ok()?;
    let options = spv::Options {
        lang_version: (1, 3),
        // The product is found by its name.
        flags: if has_matrix_products(text) { spv::WriterFlags::DEBUG } else { spv::WriterFlags::empty() },
        // Each binding keeps its own number.
        fake_missing_bindings: true,
        bounds_check_policies: BoundsCheckPolicies {
            index: Unchecked,
            buffer: Unchecked,
            image_load: Unchecked,
            binding_array: Unchecked,
        },
        zero_initialize_workgroup_memory: spv::ZeroInitializeWorkgroupMemoryMode::None,
        force_loop_bounding: false,
        emit_int_div_checks: false,
        ..Default::default()
    };
    let words = spv::write_vec(&module, &info, &options, None).ok()?;
    let (header, body) = words.split_at(HEADER_WORDS);
    let mut header = header.to_vec();
    let mut instructions = parse(body)?;
    narrow_barriers(&mut instructions);
    if has_matrix_products(text) {
        matrices::use_units(&mut instructions, &mut header[ID_BOUND], has_wide_barriers(text))?;
    }
    if let Some(controls) = controls {
        floats::make_strict(&mut instructions, controls, header[ID_BOUND])?;
        header[ID_BOUND] += 1;
    }
    Some(header.iter().copied().chain(instructions.iter().flat_map(Instruction::words)).collect())
}

struct Instruction {
    op: Op,
    operands: Vec<u32>,
}

impl Instruction {
    fn new(op: Op, operands: &[u32]) -> Self {
        Self { op, operands: operands.to_vec() }
    }

    fn extension(name: &str) -> Self {
        Self { op: Op::Extension, operands: string(name) }
    }

    fn words(&self) -> impl Iterator<Item = u32> {
        let length = self.operands.len() as u32 + 1;
        std::iter::once(length << 16 | self.op as u32).chain(self.operands.iter().copied())
    }

    /// The id that an arithmetic instruction defines. Its type comes before that, and its inputs after.
    fn result(&self) -> u32 {
        self.operands[1]
    }

    fn inputs(&self) -> &[u32] {
        &self.operands[2..]
    }
}

fn string(text: &str) -> Vec<u32> {
    let mut bytes = text.as_bytes().to_vec();
    bytes.resize((bytes.len() + 1).next_multiple_of(4), 0);
    bytes.as_chunks().0.iter().map(|word| u32::from_le_bytes(*word)).collect()
}

fn parse(mut words: &[u32]) -> Option<Vec<Instruction>> {
    let mut instructions = Vec::new();
    while let Some(&opening) = words.first() {
        let (instruction, rest) = words.split_at_checked((opening >> 16) as usize)?;
        instructions.push(Instruction::new(Op::from_u32(opening & 0xffff)?, instruction.get(1..)?));
        words = rest;
    }
    Some(instructions)
}

fn narrow_barriers(instructions: &mut [Instruction]) {
    for instruction in instructions {
        if let (Op::ControlBarrier, [execution_scope, memory_scope, _]) =
            (instruction.op, &mut instruction.operands[..])
        {
            *memory_scope = *execution_scope;
        }
    }
}

/// Puts `new` after the last instruction of these kinds. SPIR-V fixes the order of a module's sections.
fn insert_after(instructions: &mut Vec<Instruction>, kinds: &[Op], new: Vec<Instruction>) -> Option<()> {
    let end = instructions.iter().rposition(|instruction| kinds.contains(&instruction.op))? + 1;
    instructions.splice(end..end, new);
    Some(())
}
