//! Drops the expressions, assignments and branches that no effect depends on.

use gpu_lang::ir::{Block, List, Statement, Value, Variable, walk};

use super::{Class, Code, Form};

/// Prunes `code`, and returns how often each node is used.
pub(crate) fn prune(code: &mut Code) -> List<Value, u32> {
    let mut assigned = code.variables.table(Vec::new());
    let mut pending = Vec::new();
    walk(&code.body, &mut |statement| match *statement {
        Statement::Eval(value) if code.nodes[value].class == Class::Effect => {
            pending.extend(code.nodes[value].operands());
        }
        Statement::Set(variable, value) => assigned[variable].push(value),
        Statement::If { condition, .. } => pending.push(condition),
        _ => {}
    });
    let mut uses = code.nodes.table(0);
    let mut read = code.variables.table(false);
    while let Some(value) = pending.pop() {
        uses[value] += 1;
        let node = &code.nodes[value];
        if uses[value] == 1 && node.class != Class::Effect {
            pending.extend(node.operands());
            if let Form::Get(variable) = node.form {
                read[variable] = true;
                pending.append(&mut assigned[variable]);
            }
        }
    }
    let mut body = std::mem::take(&mut code.body);
    sweep(&mut body, &|value| uses[value] > 0 || code.nodes[value].class == Class::Effect, &read);
    code.body = body;
    uses
}

fn sweep(block: &mut Block, is_live: &impl Fn(Value) -> bool, read: &List<Variable, bool>) {
    block.retain_mut(|statement| match statement {
        Statement::Eval(value) => is_live(*value),
        Statement::Set(variable, _) => read[*variable],
        Statement::If { then, otherwise, .. } => {
            sweep(then, is_live, read);
            sweep(otherwise, is_live, read);
            !(then.is_empty() && otherwise.is_empty())
        }
        Statement::Loop { body, .. } | Statement::Scope { body, .. } => {
            sweep(body, is_live, read);
            true
        }
        Statement::Exit(_) => true,
    });
}
