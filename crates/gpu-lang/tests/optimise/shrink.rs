//! Cuts a failing program down until it can be read.

use gpu_lang::ir::{Block, FunctionId, Module, Statement, validate};

/// Drops statements for as long as the module stays valid and `fails`.
pub fn shrink(mut module: Module, fails: impl Fn(&Module) -> bool) -> Module {
    for id in (0..module.functions.len() as u32).rev().map(FunctionId) {
        let mut kept = 0;
        loop {
            let mut smaller = module.clone();
            if drop_from_end(&mut smaller.functions[id].body, &mut kept.clone()).is_none() {
                break;
            }
            let is_valid = validate(&smaller, &smaller.functions[id]).is_ok();
            if is_valid && fails(&smaller) { module = smaller } else { kept += 1 }
        }
    }
    module
}

/// Drops the statement that has `skip` others after it.
fn drop_from_end(block: &mut Block, skip: &mut usize) -> Option<Statement> {
    for index in (0..block.len()).rev() {
        if *skip == 0 {
            return Some(block.remove(index));
        }
        *skip -= 1;
        if let Some(dropped) = block[index].blocks_mut().find_map(|nested| drop_from_end(nested, skip)) {
            return Some(dropped);
        }
    }
    None
}
