//! Checks where objects with virtual functions lie.

use gpu_source::Result;

use crate::analysis::{PointsTo, Root};
use crate::ir::{Function, Kernel, Module, Object, Op, Statement};

/// Carries out each [`Op::OutsideBuffers`], and removes it.
pub(super) fn check_places(module: &Module, kernel: &Kernel, function: &mut Function) -> Result<()> {
    if !function.values.iter().any(|(_, instruction)| matches!(instruction.op, Op::OutsideBuffers(_))) {
        return Ok(());
    }
    let pointers = PointsTo::new(module, kernel, function);
    let is_foreign =
        |root: &Root| matches!(root, Root::Buffer { .. } | Root::Unknown | Root::Object(Object::Argument(_)));
    let mut misplaced = None;
    function.rebuild(|builder, body| {
        builder.rewrite(body, &mut |builder, statement| {
            let Statement::Eval(value) = *statement else { return false };
            let Op::OutsideBuffers(object) = *builder.function.op(value) else { return false };
            if pointers.roots(object).iter().any(is_foreign) {
                misplaced.get_or_insert(builder.place);
            }
            true
        });
    });
    let problem = "an object with virtual functions may be in a buffer or an argument, which is not supported here";
    misplaced.map_or(Ok(()), |place| Err(module.error(place, problem)))
}
