//! Gives a thread its own copy of each argument that it writes.

use crate::analysis::{PointsTo, Root};
use crate::ir::{Access, Function, Kernel, Local, Module, Object, Op, Role, Type};

pub(super) fn copy_written(module: &Module, kernel: &Kernel, function: &mut Function) {
    let pointers = PointsTo::new(module, kernel, function);
    for (index, param) in (0..).zip(&kernel.params) {
        let argument = Object::Argument(index);
        if !pointers.usage(Root::Object(argument)).written {
            continue;
        }
        let copy = Object::Local(function.locals.push(Local {
            name: param.name.clone(),
            size: param.size,
            align: param.align,
            role: Role::Plain,
        }));
        for instruction in function.values.items_mut().iter_mut().filter(|found| found.op == Op::AddressOf(argument)) {
            instruction.op = Op::AddressOf(copy);
        }
        function.rebuild(|builder, body| {
            let [from, to] = [argument, copy].map(|object| builder.emit(Type::Ptr, Op::AddressOf(object)));
            let mut at = 0;
            while at < param.size {
                let (ty, bytes) = match param.align {
                    _ if param.pointers.contains(&at) => (Type::Ptr, 8),
                    8 if param.size == 8 => (Type::I64, 8),
                    align => (Type::I32, align.clamp(1, 4)),
                };
                let access = Access::plain(bytes);
                let [from, to] = [from, to].map(|base| builder.offset(base, at.into()));
                let value = builder.emit(ty, Op::Load { address: from, access });
                builder.effect(Op::Store { address: to, value, access });
                at += bytes;
            }
            builder.function.body.extend(body);
        });
    }
}
