//! Lets WGSL see that a value in memory, which decides whether a barrier is reached, is uniform.
//!
//! All threads load it from one address, so the first one's stands for all. That costs two barriers
//! at the load, where a loop on a bound that WGSL distrusts would vote on every pass.

use gpu_lang::analysis::{Rules, Run};
use gpu_lang::ir::{Function, Module, Object, Op, Statement, Type, Unary};

use super::exchange::{in_first_thread, shared_words};
use super::prepare::rank;
use super::spine::{Spine, reads_memory};

pub(super) fn run(module: &mut Module, function: &mut Function, block: [u32; 3], has_warps: bool) {
    let spine = Spine::new(module, function, block, has_warps, Rules::Lockstep);
    let mut word = None;
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(result) = *statement else { return false };
            let op = builder.function.op(result).clone();
            let ty = builder.function.type_of(result);
            let is_wanted =
                spine.steers(result) && spine.is_uniform(result) && spine.uniformity.control(result) == Run::BLOCK;
            if !is_wanted || ty.size() != 4 || !reads_memory(&builder.function, &op) {
                return false;
            }
            let word = *word.get_or_insert_with(|| shared_words(module, "block_broadcast", 1));
            let address = builder.emit(Type::Ptr, Op::AddressOf(Object::Global(word)));
            let rank = rank(builder, block);
            in_first_thread(builder, rank, |builder| {
                let value = builder.emit(ty, op);
                let bits = if ty == Type::I32 { value } else { builder.unary(Unary::Bitcast, Type::I32, value) };
                builder.store(address, bits);
            });
            let bits = builder.emit(Type::I32, Op::UniformLoad(address));
            let value = if ty == Type::I32 { bits } else { builder.unary(Unary::Bitcast, ty, bits) };
            builder.redefine(result, value);
            true
        });
    });
}
