//! Attributes, in the standard's spelling, GNU's and CUDA's. Those that cannot change a result are skipped.

use super::ast::*;
use super::{Outcome, Parser};

/// What `aligned` means with no number.
const WIDEST_ALIGNMENT: u64 = 16;

impl<'a> Parser<'a> {
    pub(super) fn attributes(&mut self, specifiers: &mut Specifiers<'a>) -> Outcome<()> {
        while self.attribute_group(specifiers)? {}
        Ok(())
    }

    /// Takes one attribute or one bracketed list of them, and says whether there was any.
    pub(super) fn attribute_group(&mut self, specifiers: &mut Specifiers<'a>) -> Outcome<bool> {
        match self.peek() {
            "[" if self.ahead(1) == "[" => {
                self.enclosed("[", "]", |parser| {
                    parser.list("[", "]", |parser| parser.standard_attribute(specifiers))
                })?;
            }
            "__attribute__" => {
                self.next();
                self.enclosed("(", ")", |parser| parser.list("(", ")", |parser| parser.gnu_attribute(specifiers)))?;
            }
            "alignas" | "__align__" => {
                self.next();
                self.alignment(specifiers)?;
            }
            "__launch_bounds__" => {
                self.next();
                specifiers.max_threads = self.arguments()?.first();
            }
            "__declspec" | "__maxnreg__" => {
                self.next();
                self.skip();
            }
            "__cluster_dims__" => return Err(self.failure("clusters run only on the cuda backend")),
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn alignment(&mut self, specifiers: &mut Specifiers<'a>) -> Outcome<()> {
        let request = match self.peek() {
            "(" => self.enclosed("(", ")", Self::type_or_expression)?,
            _ => {
                let widest = Expr { kind: ExprKind::Literal(Builtin::Int, WIDEST_ALIGNMENT), at: self.at() };
                TypeOrExpr::Expr(self.keep(widest))
            }
        };
        specifiers.align = self.keep_all(&[specifiers.align, &[request]].concat());
        Ok(())
    }

    fn standard_attribute(&mut self, specifiers: &mut Specifiers<'a>) -> Outcome<()> {
        match (self.peek().trim_matches('_'), self.ahead(1)) {
            ("gnu", "::") => {
                self.position += 2;
                return self.gnu_attribute(specifiers);
            }
            ("using", _) => return Err(self.failure("`using` in an attribute is not supported")),
            ("no_unique_address", _) => specifiers.may_overlap = true,
            _ => {}
        }
        while !matches!(self.peek(), "," | "]" | "") {
            self.skip();
        }
        Ok(())
    }

    fn gnu_attribute(&mut self, specifiers: &mut Specifiers<'a>) -> Outcome<()> {
        match self.next().trim_matches('_') {
            "aligned" => self.alignment(specifiers)?,
            "packed" => specifiers.is_packed = true,
            "shared" => specifiers.is_shared = true,
            "error" => {
                if let [Expr { kind: ExprKind::String(message), .. }] = self.arguments()? {
                    specifiers.refusal = std::str::from_utf8(message).ok();
                }
            }
            name @ ("vector_size" | "ext_vector_type" | "mode" | "cleanup" | "ms_struct" | "scalar_storage_order") => {
                return Err(self.failure(format!("the attribute `{name}` is not supported")));
            }
            _ if self.peek() == "(" => self.skip(),
            _ => {}
        }
        Ok(())
    }
}
