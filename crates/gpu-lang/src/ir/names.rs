//! Gives values the names of the local variables that they are assigned to.
//!
//! The optimiser turns locals into values and forgets them. With these names, generated code still reads like its source.

use rustc_hash::FxHashMap;

use super::{Module, NameId, Object, Op};

impl Module {
    /// Names each value that the user's code stores whole into a local. A value keeps the first name that it gets.
    pub(crate) fn name_values(&mut self) {
        let mut ids: FxHashMap<String, NameId> = FxHashMap::default();
        for function in self.functions.items_mut().iter_mut().filter(|function| !function.is_library) {
            let mut assignments = Vec::new();
            for (_, instruction) in function.values.iter() {
                if let Op::Store { address, value, access } = instruction.op
                    && let Some((Object::Local(local), 0)) = function.fixed_address(address)
                    && function.locals[local].size == u32::from(access.bytes)
                {
                    assignments.push((value, local));
                }
            }
            for (value, local) in assignments {
                let name = &function.locals[local].name;
                // Not every language that is generated has the same other characters in its names.
                let is_portable =
                    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
                if is_portable {
                    let id = *ids.entry(name.clone()).or_insert_with(|| self.names.push(name.clone()));
                    function.values[value].name.get_or_insert(id);
                }
            }
        }
    }
}
