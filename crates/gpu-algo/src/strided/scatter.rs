//! Stores at places that indices pick.

use gpu_core::ScalarType;

use super::terms::Origin;
use super::{Function, Operation, Pattern, Pick, Planned, Step, Term};
use crate::family::Family;
use crate::kernel::embed;

impl Operation {
    /// Stores `element` in the output, moved along the picks, whose strides are not negative. An index that is out of
    /// range stores nothing.
    ///
    /// With a function, it stores that of what was there and `element`. The places of the axes `parallel` are shared
    /// out, and one thread visits those of the axes `serial` in order. So two elements for one place have a defined
    /// result if they differ only along those.
    pub fn scatter(
        mut self,
        combine: Option<Function>,
        [parallel, serial]: [&[usize]; 2],
        element: Term,
        picks: &[Pick],
    ) -> Planned<Step> {
        // The first reach is the output's.
        self.reaches[0].extend(picks);
        let pick_terms = self.pick_terms(picks);
        let shift = self.terms.add(Origin::Shift, ScalarType::I32, pick_terms);
        let ty = self.out_type();
        let stored = match combine {
            Some(function) => {
                let old = self.result(ty);
                self.apply(function, &[old, element])?
            }
            None => element,
        };
        self.functions = self.terms.print_element(shift);
        self.functions += &self.terms.print_finish(stored, ty);
        self.define("COMBINES", combine.is_some());
        let block = self.block_for(Pattern::Window);
        Ok(self.walk(embed!("strided/scatter.cu"), Family::Scatter, block, [parallel, serial]))
    }
}
