//! Random kernels that are well defined: they end, stay in bounds, have no race, and read nothing unset.

use std::fmt::Write;

use super::expressions::type_name;
use super::shrink::replaceable;

/// The words that each thread has in `out`.
pub const OUTPUTS: usize = 12;

pub struct Name {
    /// A form, as for `Generator::expand`.
    pub text: String,
    pub ty: char,
    pub is_assignable: bool,
}

/// What the statements at some point may do.
#[derive(Clone, Default)]
struct Context {
    depth: u32,
    /// Whether all the block's live threads get here together.
    is_uniform: bool,
    /// The lanes that get here together, if they are known.
    mask: Option<String>,
    /// Whether a thread may take these on its own.
    may_break: bool,
    may_continue: bool,
    returns: Option<&'static str>,
}

impl Context {
    fn inner(&self) -> Self {
        Self { depth: self.depth.saturating_sub(1), ..self.clone() }
    }

    fn divergent(&self) -> Self {
        Self { is_uniform: false, mask: None, ..self.inner() }
    }

    /// For a body whose threads have to stay together.
    fn collective(&self) -> Self {
        Self { may_break: false, may_continue: false, ..self.inner() }
    }
}

pub struct Generator {
    pub random: fastrand::Rng,
    pub scope: Vec<Name>,
    names: u32,
    /// How many more statements it may have.
    budget: u32,
    /// Whether each callee so far has barriers or warp operations.
    callees: Vec<bool>,
    /// Whether every warp has 32 lanes from start to end.
    has_whole_warps: bool,
}

/// The text of a kernel called `k`, with marks for shrinking. Its first line gives the block's shape.
pub fn generate(seed: u64) -> String {
    let random = fastrand::Rng::with_seed(seed);
    let mut g =
        Generator { random, scope: Vec::new(), names: 0, budget: 0, callees: Vec::new(), has_whole_warps: false };
    let shapes =
        [[32, 1, 1], [64, 1, 1], [128, 1, 1], [96, 1, 1], [16, 4, 1], [8, 2, 4], [40, 1, 1], [5, 7, 1], [7, 1, 1]];
    let [x, y, z] = g.pick(&shapes);
    let returns_early = g.random.u32(..3) == 0;
    g.has_whole_warps = x * y * z % 32 == 0 && !returns_early;
    let real = g.pick(&["float", "float", "float", "double"]);
    let mut text =
        format!("// {x} {y} {z}\ntypedef {real} real;\n__shared__ unsigned board[128], rows[128][4], tally;\n");
    let whole = Context { depth: 3, is_uniform: true, mask: Some("0xffffffffu".to_owned()), ..Context::default() };

    for index in 0..g.random.u32(..3) {
        let is_collective = g.random.u32(..3) == 0;
        g.start_function(3, &[("a", 'u'), ("r", 'u'), ("c", 'i'), ("w", 'w'), ("g", 'f'), ("p[$u & 3]", 'u')]);
        let context =
            if is_collective { whole.inner() } else { Context { returns: Some("return $u;"), ..whole.divergent() } };
        let body = g.block(&context, 3);
        let result = g.expand("$u", 2);
        let params = "const unsigned* in, unsigned n, unsigned a, unsigned& r, int c, u64 w, real& g, unsigned* p";
        let callee = format!(
            "__device__ unsigned f{index}({params}) {{\nconst unsigned t = rank();\n{body}return {result};\n}}\n"
        );
        text += &replaceable(&callee, "");
        g.callees.push(is_collective);
    }

    let places = [("a", 'u'), ("b", 'u'), ("c", 'i'), ("w", 'w'), ("g", 'f'), ("v.y", 'u'), ("v.z", 'u'), ("q.y", 'f')];
    g.start_function(if seed % 8 == 7 { 30 } else { 10 }, &places);
    for (text, ty) in [
        ("list[$u % 6]", 'u'),
        ("list[2]", 'u'),
        ("p[$u & 3]", 'u'),
        ("record.words[$u & 1]", 'u'),
        ("own[$u & 3]", 'u'),
    ] {
        let is_used = g.random.bool();
        g.scope.extend(is_used.then(|| Name { text: text.to_owned(), ty, is_assignable: true }));
    }
    text += include_str!("../../kernels/generated/start.cuh");
    let context = Context { returns: returns_early.then_some("{ own[4] = a ^ $u; return; }"), ..whole };
    while g.budget > 0 {
        text += &g.statement(&context);
    }
    text + include_str!("../../kernels/generated/end.cuh")
}

impl Generator {
    pub fn pick<T: Copy>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())]
    }

    fn start_function(&mut self, budget: u32, places: &[(&str, char)]) {
        let fixed = [("t", 'u'), ("threadIdx.x", 'u'), ("n", 'n'), ("blockIdx.x", 'n')].map(|name| (name, false));
        let names = places.iter().map(|&name| (name, true)).chain(fixed);
        self.scope =
            names.map(|((text, ty), is_assignable)| Name { text: text.to_owned(), ty, is_assignable }).collect();
        self.budget = budget + self.random.u32(..budget);
    }

    fn fresh(&mut self) -> String {
        self.names += 1;
        format!("x{}", self.names)
    }

    fn block(&mut self, context: &Context, most: u32) -> String {
        let outer = self.scope.len();
        let text = (0..self.random.u32(1..=most)).map(|_| self.statement(context)).collect();
        self.scope.truncate(outer);
        text
    }

    /// A block in which `name` can be read.
    fn block_with(&mut self, name: &str, ty: char, context: &Context) -> String {
        self.scope.push(Name { text: name.to_owned(), ty, is_assignable: false });
        let text = self.block(context, 3);
        self.scope.pop();
        text
    }

    fn statement(&mut self, context: &Context) -> String {
        self.budget = self.budget.saturating_sub(1);
        let may_nest = context.depth > 0 && self.budget > 0;
        let text = match self.random.u32(..20) {
            0..4 if may_nest => self.branch(context),
            4..7 if may_nest => self.repeat(context),
            7..9 if context.is_uniform => self.barrier(),
            9..12 if context.mask.is_some() => self.warp_operation(context, may_nest),
            12..14 if !self.callees.is_empty() => self.call(context),
            14..17 => self.jump(context),
            17 => self.declaration(),
            _ => self.assignment(),
        };
        replaceable(&format!("{text}\n"), "")
    }

    fn one_of(&mut self, forms: &[&str]) -> String {
        let form = self.pick(forms);
        self.expand(form, 2)
    }

    fn is_in_kernel(&self) -> bool {
        self.scope.iter().any(|name| name.text == "v.y")
    }

    #[rustfmt::skip]
    fn assignment(&mut self) -> String {
        if self.is_in_kernel() && self.random.u32(..3) == 0 {
            return self.one_of(&[
                "p = $b ? list + 1 : rows[t];", "p = $b ? own : p;", "p = list + $u % 3;", "p = rows[t];", "p = own;",
                "v = make_uint4(v.w, $u, v.x, v.y);", "v = ((const uint4*)in)[$u % 64];", "*(uint4*)own = v;",
                "record.middle = $u;", "record.low += $u;", "record.high = $i % 200;", "record.half = short($i);",
                "$U += record.middle + unsigned(record.high * record.half);", "q = {q.y, $f};",
                "{ Record copy = record; copy.words[$u & 1] ^= $u; if ($b) record = copy; }",
                "atomicAdd(&sums[$u & 3], $u);", "atomicMax((int*)sums + 4, $i);", "atomicXor(&sums[5], $u);", "atomicAdd(&tally, $u);",
            ]);
        }
        self.one_of(&[
            "$U = $u;", "$U += $u;", "$U ^= $u;", "a = a * 31 + $u;", "$U++;", "$I = $i;", "$W = $w;", "$W += $w;", "$F = $f;",
            "$F = $f;", "((u8*)p)[$u & 15] = u8($u);",
        ])
    }

    fn declaration(&mut self) -> String {
        let name = self.fresh();
        let ty = self.pick(&['u', 'u', 'i', 'w', 'f']);
        let value = self.expand(&format!("${ty}"), 2);
        let kind = type_name(ty);
        let (text, place) = match self.random.u32(..4) {
            0 => (format!("{kind} {name}; set({name}, {value});"), name),
            1 => (
                format!("{kind} {name}[3]; for (int j = 0; j < 3; ++j) {name}[j] = j == 1 ? {value} : {kind}(j);"),
                format!("{name}[(t + $k) % 3]"),
            ),
            _ => (format!("{kind} {name} = {value};"), name),
        };
        self.scope.push(Name { text: place, ty, is_assignable: true });
        text
    }

    fn jump(&mut self, context: &Context) -> String {
        let jumps =
            [context.may_break.then_some("break;"), context.may_continue.then_some("continue;"), context.returns];
        match jumps[self.random.usize(..3)] {
            Some(jump) => self.expand(&format!("if ($b) {jump}"), 2),
            None => self.assignment(),
        }
    }

    fn call(&mut self, context: &Context) -> String {
        let index = self.random.usize(..self.callees.len());
        if self.callees[index] && !(context.is_uniform && context.mask.as_deref() == Some("0xffffffffu")) {
            return self.assignment();
        }
        let result = self.fresh();
        self.expand(
            &format!("{{ const unsigned {result} = f{index}(in, n, $u, $U, $i, $w, $F, p); $U ^= {result}; }}"),
            1,
        )
    }

    fn branch(&mut self, context: &Context) -> String {
        let is_uniform = self.random.u32(..4) == 0;
        let inner = if is_uniform { context.inner() } else { context.divergent() };
        let [condition, number] =
            if is_uniform { ["$n % 2 == 0", "$n"] } else { ["$b", "$u"] }.map(|form| self.expand(form, 2));
        match self.random.u32(..6) {
            0 => {
                let mut text = format!("switch ({number} % 5) {{\n");
                let inner = Context { may_break: !is_uniform, ..inner };
                for label in ["case 0", "case 3", "default", "case 1"] {
                    let body = self.block(&inner, 1);
                    let end = self.pick(&["break;", "break;", ""]);
                    text += &replaceable(&format!("{label}: {{\n{body}}} {end}\n"), "");
                }
                text + "}"
            }
            1 => {
                let label = self.fresh();
                let first = self.block(&context.inner(), 1);
                let second = self.block(&inner, 2);
                format!("{{\n{{\n{first}}}\nif ({condition}) goto {label};\n{{\n{second}}}\n{label}:;\n}}")
            }
            2 | 3 => format!("if ({condition}) {{\n{}}} else {{\n{}}}", self.block(&inner, 2), self.block(&inner, 2)),
            _ => format!("if ({condition}) {{\n{}}}", self.block(&inner, 3)),
        }
    }

    fn repeat(&mut self, context: &Context) -> String {
        let counter = self.fresh();
        let pragma = self.pick(&["", "", "", "#pragma unroll\n", "#pragma unroll 1\n"]);
        if context.mask.is_some() && self.random.bool() {
            let bound = self.one_of(&["$n % 4", "3"]);
            let mut body = self.block_with(&counter, 'n', &context.collective());
            if self.random.u32(..3) == 0 {
                let _ = writeln!(body, "if (({counter} + {}) % 3 == 0) break;", self.expand("$n", 1));
            }
            return format!("{pragma}for (unsigned {counter} = 0; {counter} < {bound}; ++{counter}) {{\n{body}}}");
        }
        let start = self.one_of(&["0", "t % 3", "$u % 4"]);
        let bound = self.expand("$u % 6", 1);
        let inner = Context { may_break: true, may_continue: true, ..context.divergent() };
        let body = self.block_with(&counter, 'u', &inner);
        let head = format!("{pragma}for (unsigned {counter} = {start}; {counter} < {bound}; ++{counter})");
        match self.random.u32(..6) {
            0 => format!("{{ unsigned {counter} = {start};\ndo {{\n{body}}} while (++{counter} < {bound});\n}}"),
            1 => format!("{{ unsigned {counter} = {bound};\nwhile ({counter}-- > 0) {{\n{body}}}\n}}"),
            // It is first written inside the loop, and read in the next round and after it.
            2 => {
                let late = self.fresh();
                let has = self.fresh();
                let update = self.expand(&format!("if ({has}) $U += {late};\nif ($b) {late} = $u, {has} = true;"), 1);
                format!(
                    "{{ unsigned {late}; bool {has} = false;\n{head} {{\n{update}\n{body}}}\nif ({has}) a ^= {late};\n}}"
                )
            }
            _ => format!("{head} {{\n{body}}}"),
        }
    }

    /// An operation's result goes into a variable first, so that the order of evaluation does not matter.
    fn barrier(&mut self) -> String {
        self.one_of(&[
            "{ board[t] = $u; __syncthreads(); $U += board[$u % threads()]; __syncthreads(); }",
            "{ board[t] ^= $u; __syncthreads(); $U = board[(t + $k) % threads()]; __syncthreads(); }",
            "{ const unsigned votes = __syncthreads_count($b); $U += votes; }",
            "{ if (__syncthreads_or($b)) { __syncthreads(); $U ^= $u; } }",
            "{ __syncthreads(); const unsigned seen = tally; __syncthreads(); $U ^= seen; }",
        ])
    }

    #[rustfmt::skip]
    fn warp_operation(&mut self, context: &Context, may_nest: bool) -> String {
        let mask = context.mask.clone().unwrap_or_default();
        if may_nest && self.random.u32(..4) == 0 {
            let lanes = self.fresh();
let vote = self.expand("$b", 2);
            let body = self.block(&Context { is_uniform: false, mask: Some(lanes.clone()), returns: None, ..context.collective() }, 3);
            return format!("{{ const unsigned {lanes} = __ballot_sync({mask}, {vote});\nif ({lanes} >> lane() & 1) {{\n{body}}}\n}}");
        }
        let forms = [
            ("__ballot_sync(MASK, $b)", 'U'), ("__any_sync(MASK, $b)", 'U'), ("__all_sync(MASK, $b)", 'U'),
            ("from_lane(MASK, $u, $u)", 'U'), ("from_lane(MASK, $f, t ^ $k)", 'F'), ("from_lane(MASK, $w, $n)", 'W'),
            ("__match_any_sync(MASK, $u & 3)", 'U'), ("__reduce_add_sync(MASK, $u)", 'U'),
            ("__shfl_xor_sync(MASK, $u, $k)", 'U'), ("__shfl_down_sync(MASK, $f, $k)", 'F'),
            ("__shfl_up_sync(MASK, $i, $k % 8, 8)", 'I'), ("__shfl_sync(MASK, $u, $u % 32, 16)", 'U'),
        ];
        let (form, place) = self.pick(&forms[..if self.has_whole_warps && mask == "0xffffffffu" { 12 } else { 8 }]);
        self.expand(&format!("{{ const auto got = {}; ${place} = got; }}", form.replace("MASK", &mask)), 1)
    }
}
