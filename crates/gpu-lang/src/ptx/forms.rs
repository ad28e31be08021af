//! The instructions that are translated. Any other, or any other modifier, is refused.

/// One way to write an instruction.
#[derive(Clone, Copy)]
pub(super) struct Form {
    /// The opcode, and the modifiers that it must have.
    name: &'static str,
    /// The prelude's function, without its prefix `__ptx_`.
    function: &'static str,
    /// The choices for each type that it names. They are the function's first template arguments.
    types: &'static [&'static str],
    /// A word for each operand:
    ///
    /// | word | the operand |
    /// |---|---|
    /// | `d`, `d\|p`, `{d}` | takes the result; the result and perhaps a predicate; several results |
    /// | `T`, `U`, `V`, `u32`... | has the instruction's first, second or third type, or the named one |
    /// | `2T` | is twice as wide as `T` |
    /// | `{T}`, `{T/n}` | is a list of that type, or of equal parts of it |
    /// | `[a]`, `[shared]`, `[global]` | is an address in the space that a modifier names, or in this one |
    /// | `[number]` | is a shared address, left as a number |
    /// | `any` | is passed as it is |
    ///
    /// One that ends in `?` may be left out.
    pub operands: &'static str,
    /// The modifiers that the function is told of, in its next template argument.
    flags: &'static str,
    /// Modifiers of which it must have one, which ends the function's name.
    variants: &'static str,
    /// Modifiers that change nothing here. One that ends in `::` stands for all that start so.
    hints: &'static str,
}

/// An instruction that fits a [`Form`].
pub(super) struct Match<'t> {
    pub form: &'static Form,
    pub function: String,
    pub types: Vec<&'t str>,
    /// Absent if the function takes none.
    pub flags: Option<Vec<&'t str>>,
}

/// The forms that an instruction such as `add.rn.f32` may have, before its operands are looked at.
pub(super) fn matches(name: &str) -> impl Iterator<Item = Match<'_>> {
    FORMS.iter().filter_map(move |form| form.fit(name))
}

fn has_word(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word || (listed.ends_with("::") && word.starts_with(listed)))
}

impl Form {
    fn fit<'t>(&'static self, name: &'t str) -> Option<Match<'t>> {
        let mut words = name.split('.');
        let mut required = self.name.split('.');
        if words.next() != required.next() {
            return None;
        }
        let mut required: Vec<_> = required.collect();
        let mut variant = None;
        let mut types = Vec::new();
        let mut flags = Vec::new();
        for word in words {
            if let Some(index) = required.iter().position(|&wanted| wanted == word) {
                required.remove(index);
            } else if self.types.get(types.len()).is_some_and(|choices| has_word(choices, word)) {
                types.push(word);
            } else if variant.is_none() && has_word(self.variants, word) {
                variant = Some(word);
            } else if has_word(self.flags, word) {
                flags.push(word);
            } else if !has_word(self.hints, word) {
                return None;
            }
        }
        let is_whole =
            required.is_empty() && types.len() == self.types.len() && variant.is_some() != self.variants.is_empty();
        let function = [self.function].into_iter().chain(variant).collect::<Vec<_>>().join("_");
        is_whole.then(|| Match { form: self, function, types, flags: (!self.flags.is_empty()).then_some(flags) })
    }

    const fn flags(self, flags: &'static str) -> Self {
        Self { flags, ..self }
    }

    const fn variants(self, variants: &'static str) -> Self {
        Self { variants, ..self }
    }

    const fn hints(self, hints: &'static str) -> Self {
        Self { hints, ..self }
    }
}

const fn form(name: &'static str, function: &'static str, types: &'static [&str], operands: &'static str) -> Form {
    Form { name, function, types, operands, flags: "", variants: "", hints: "" }
}

const INTEGERS: &str = "s16 u16 s32 u32 s64 u64";
const LONGER: &str = "s32 u32 s64 u64";
const WORDS: &str = "s32 u32";
const PAIRS: &str = "s16x2 u16x2";
const BITS: &str = "b16 b32 b64";
const LOGICAL: &str = "pred b16 b32 b64";
const FLOATS: &str = "f32 f64";
const HALVES: &str = "f16 f16x2 bf16 bf16x2";
const COMPARED: &str = "b16 b32 b64 s16 u16 s32 u32 s64 u64 f32 f64 f16 bf16";
const MOVED: &str = "pred b16 b32 b64 s16 u16 s32 u32 s64 u64 f32 f64";
const STORED: &str = "b8 b16 b32 b64 s8 u8 s16 u16 s32 u32 s64 u64 f32 f64";
const CONVERTED: &str = "s8 u8 s16 u16 s32 u32 s64 u64 f16 bf16 f32 f64";
const NARROW_PAIRS: &str = "f16x2 bf16x2 e4m3x2 e5m2x2";
const UPDATED: &str = "b16 b32 b64 s32 u32 s64 u64 f32 f64 f16 f16x2 bf16 bf16x2";
const SHORT_INTEGERS: &str = "s8 u8 s4 u4";

const ROUNDED: &str = "rn rz rm rp ftz sat";
const APPROXIMATE: &str = "rn rz rm rp ftz approx full";
const CONVERTING: &str = "rn rz rm rp rna rni rzi rmi rpi ftz sat satfinite relu";
const COMPARING: &str = "eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz";
const ORDERING: &str = "relaxed acquire release acq_rel sc cta cluster gpu gl sys";
const UPDATES: &str = "add inc dec min max and or xor exch";

const PLACES: &str = "global shared shared::cta const local weak nc ca cg cs lu wb wt noftz L1:: L2:: v2 v4 v8";
const SHAPES: &str = "m8n8k16 m8n8k32 m8n8k128 m16n8k4 m16n8k8 m16n8k16 m16n8k32 m16n8k64 m16n8k128 m16n8k256";
const MATRICES: &str = "shared shared::cta x1 x2 x4";

#[rustfmt::skip]
const FORMS: &[Form] = &[
    // ptx/integer.h
    form("add", "add", &[INTEGERS], "d T T").flags("sat cc"),
    form("sub", "sub", &[INTEGERS], "d T T").flags("sat cc"),
    form("addc", "addc", &[LONGER], "d T T").flags("cc"),
    form("subc", "subc", &[LONGER], "d T T").flags("cc"),
    form("mul.wide", "mul_wide", &["s16 u16 s32 u32"], "d T T"),
    form("mad.wide", "mul_wide", &["s16 u16 s32 u32"], "d T T 2T"),
    form("mul", "mul", &[INTEGERS], "d T T").flags("lo hi"),
    form("mad", "mad", &[INTEGERS], "d T T T").flags("lo hi sat cc"),
    form("madc", "madc", &[LONGER], "d T T T").flags("lo hi cc"),
    form("mul24", "mad24", &[WORDS], "d T T").flags("lo hi"),
    form("mad24", "mad24", &[WORDS], "d T T T").flags("lo hi sat"),
    form("sad", "sad", &[INTEGERS], "d T T T"),
    form("div", "div", &[INTEGERS], "d T T"),
    form("rem", "rem", &[INTEGERS], "d T T"),
    form("abs", "abs", &["s16 s32 s64"], "d T"),
    form("neg", "neg", &["s16 s32 s64"], "d T"),
    form("min", "min", &[INTEGERS], "d T T").flags("relu"),
    form("max", "max", &[INTEGERS], "d T T").flags("relu"),
    form("add", "add_pairs", &[PAIRS], "d u32 u32"),
    form("min", "min_pairs", &[PAIRS], "d u32 u32").flags("relu"),
    form("max", "max_pairs", &[PAIRS], "d u32 u32").flags("relu"),
    form("dp4a", "dp4a", &[WORDS, WORDS], "d u32 u32 u32"),
    form("dp2a", "dp2a", &[WORDS, WORDS], "d u32 u32 u32").flags("lo hi"),
    form("vadd2", "vadd2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vadd4", "vadd4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vsub2", "vsub2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vsub4", "vsub4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vavrg2", "vavrg2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vavrg4", "vavrg4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vabsdiff2", "vabsdiff2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vabsdiff4", "vabsdiff4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vmin2", "vmin2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vmin4", "vmin4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vmax2", "vmax2", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),
    form("vmax4", "vmax4", &[WORDS, WORDS, WORDS], "d u32 u32 u32").flags("sat add"),

    // ptx/bits.h
    form("and", "and", &[LOGICAL], "d T T"),
    form("or", "or", &[LOGICAL], "d T T"),
    form("xor", "xor", &[LOGICAL], "d T T"),
    form("not", "not", &[LOGICAL], "d T"),
    form("cnot", "cnot", &[BITS], "d T"),
    form("lop3.b32", "lop3", &[], "d u32 u32 u32 u32"),
    form("shl", "shl", &[BITS], "d T u32"),
    form("shr", "shr", &["b16 b32 b64 s16 u16 s32 u32 s64 u64"], "d T u32"),
    form("shf.b32", "shf", &[], "d u32 u32 u32").variants("l r").flags("clamp").hints("wrap"),
    form("popc", "popc", &["b32 b64"], "d T"),
    form("clz", "clz", &["b32 b64"], "d T"),
    form("brev", "brev", &["b32 b64"], "d T"),
    form("bfind", "bfind", &[LONGER], "d T").flags("shiftamt"),
    form("fns.b32", "fns", &[], "d u32 u32 s32"),
    form("bfe", "bfe", &[LONGER], "d T u32 u32"),
    form("bfi", "bfi", &["b32 b64"], "d T T u32 u32"),
    form("bmsk.b32", "bmsk", &[], "d u32 u32").flags("clamp").hints("wrap"),
    form("szext", "szext", &[WORDS], "d T u32").flags("clamp").hints("wrap"),
    form("prmt.b32", "prmt", &[], "d u32 u32 u32"),
    form("prmt.b32", "prmt", &[], "d u32 u32 u32").variants("f4e b4e rc8 ecl ecr rc16"),
    form("mov", "mov", &[MOVED], "d T"),
    form("mov", "join", &[BITS], "d {T/n}"),
    form("mov", "split", &[BITS], "{d} T"),

    // ptx/float.h
    form("add", "add_float", &[FLOATS], "d T T").flags(ROUNDED),
    form("sub", "sub_float", &[FLOATS], "d T T").flags(ROUNDED),
    form("mul", "mul_float", &[FLOATS], "d T T").flags(ROUNDED),
    form("fma", "fma", &[FLOATS], "d T T T").flags(ROUNDED),
    form("mad", "fma", &[FLOATS], "d T T T").flags(ROUNDED),
    form("div", "div_float", &[FLOATS], "d T T").flags(APPROXIMATE),
    form("rcp", "rcp", &[FLOATS], "d T").flags(APPROXIMATE),
    form("sqrt", "sqrt", &[FLOATS], "d T").flags(APPROXIMATE),
    form("rsqrt.approx", "rsqrt", &[FLOATS], "d T").flags("ftz"),
    form("sin.approx", "sin", &["f32"], "d T").flags("ftz"),
    form("cos.approx", "cos", &["f32"], "d T").flags("ftz"),
    form("lg2.approx", "lg2", &["f32"], "d T").flags("ftz"),
    form("ex2.approx", "ex2", &["f32 f16 f16x2 bf16 bf16x2"], "d T").flags("ftz"),
    form("tanh.approx", "tanh", &["f32 f16 f16x2 bf16 bf16x2"], "d T").flags("ftz"),
    form("abs", "abs_float", &["f32 f64 f16 f16x2 bf16 bf16x2"], "d T").flags("ftz"),
    form("neg", "neg_float", &["f32 f64 f16 f16x2 bf16 bf16x2"], "d T").flags("ftz"),
    form("min", "min_float", &["f32 f64 f16 f16x2 bf16 bf16x2"], "d T T").flags("ftz NaN xorsign").hints("abs"),
    form("max", "max_float", &["f32 f64 f16 f16x2 bf16 bf16x2"], "d T T").flags("ftz NaN xorsign").hints("abs"),
    form("add", "add_halves", &[HALVES], "d T T").flags("ftz sat").hints("rn"),
    form("sub", "sub_halves", &[HALVES], "d T T").flags("ftz sat").hints("rn"),
    form("mul", "mul_halves", &[HALVES], "d T T").flags("ftz sat").hints("rn"),
    form("fma.rn", "fma_halves", &[HALVES], "d T T T").flags("ftz sat relu"),
    form("copysign", "copysign", &[FLOATS], "d T T"),
    form("testp", "testp", &[FLOATS], "d T").variants("finite infinite number notanumber normal subnormal"),

    // ptx/convert.h
    form("setp", "setp", &[COMPARED], "d|p T T pred?").flags(COMPARING),
    form("set", "set", &["u32 s32 f32", COMPARED], "d U U pred?").flags(COMPARING),
    form("selp", "selp", &[MOVED], "d T T pred"),
    form("slct", "slct", &[MOVED, "s32 f32"], "d T T U").flags("ftz"),
    form("cvt", "cvt", &[CONVERTED, CONVERTED], "d U").flags(CONVERTING),
    form("cvt", "cvt", &["tf32", "f32"], "d U").flags(CONVERTING),
    form("cvt", "cvt_floats", &[NARROW_PAIRS, "f32"], "d U U").flags(CONVERTING),
    form("cvt", "cvt_pair", &[NARROW_PAIRS, NARROW_PAIRS], "d U").flags(CONVERTING),
    form("cvt.pack.sat.s32", "cvt_pack", &["s16 u16"], "d s32 s32"),
    form("cvt.pack.sat.s32.b32", "cvt_pack", &[SHORT_INTEGERS], "d s32 s32 u32"),

    // ptx/memory.h
    form("ld", "ld", &[STORED], "{d} [a]").hints(PLACES),
    form("ldu", "ld", &[STORED], "{d} [a]").hints(PLACES),
    form("ld", "ld_fresh", &[STORED], "{d} [a]").variants("volatile cv relaxed acquire").flags(ORDERING).hints(PLACES),
    form("st", "st", &[STORED], "[a] {T}").hints(PLACES),
    form("st", "st_fresh", &[STORED], "[a] {T}").variants("volatile relaxed release").flags(ORDERING).hints(PLACES),
    form("atom", "atom", &[UPDATED], "d [a] T").variants(UPDATES).flags(ORDERING).hints(PLACES),
    form("atom.cas", "atom_cas", &[BITS], "d [a] T T").flags(ORDERING).hints(PLACES),
    form("red", "atom", &[UPDATED], "[a] T").variants(UPDATES).flags(ORDERING).hints(PLACES),
    form("membar", "fence", &[], "").flags(ORDERING),
    form("fence", "fence", &[], "").flags(ORDERING),
    form("cvta.u64", "cvta_flat", &[], "d u64").hints("to global const local"),
    form("cvta.u64", "cvta_from_shared", &[], "d u64").hints("shared shared::cta"),
    form("cvta.u64.to", "cvta_to_shared", &[], "d u64").hints("shared shared::cta"),
    form("isspacep.shared", "is_shared", &[], "d u64"),
    form("prefetch", "prefetch", &[], "[a]").hints("global local L1 L2 L2::"),
    form("createpolicy.fractional.b64", "createpolicy", &[], "d f32?").hints("L2::"),
    form("cp.async.global", "cp_async", &[], "[shared] [global] u32 any?").hints("ca cg shared shared::cta L2::"),
    form("cp.async.commit_group", "commit_group", &[], ""),
    form("cp.async.wait_group", "wait_group", &[], "u32"),
    form("cp.async.wait_all", "wait_all", &[], ""),

    // ptx/warp.h
    form("bar.warp.sync", "bar_warp", &[], "u32"),
    form("bar.sync", "bar_of_block", &[], "u32").hints("cta"),
    form("barrier.sync", "bar_of_block", &[], "u32").hints("cta aligned"),
    form("bar", "bar", &[], "u32 u32").variants("sync arrive").hints("cta"),
    form("barrier", "bar", &[], "u32 u32").variants("sync arrive").hints("cta aligned"),
    form("bar.red", "bar_red", &[], "d u32 pred").variants("popc and or").hints("cta u32 pred"),
    form("barrier.red", "bar_red", &[], "d u32 pred").variants("popc and or").hints("cta aligned u32 pred"),
    form("shfl.sync.b32", "shfl", &[], "d|p u32 u32 u32 u32").variants("up down bfly idx"),
    form("vote.sync", "vote", &[], "d pred u32").variants("all any uni ballot").hints("pred b32"),
    form("match.any.sync", "match_any", &["b32 b64"], "d T u32"),
    form("match.all.sync", "match_all", &["b32 b64"], "d|p T u32"),
    form("redux.sync", "redux", &["s32 u32 b32"], "d T u32").variants("add min max and or xor"),
    form("activemask.b32", "activemask", &[], "d"),
    form("nanosleep.u32", "nanosleep", &[], "u32"),
    form("trap", "trap", &[], ""),
    form("brkpt", "trap", &[], ""),

    // ptx/matrix.h
    form("ldmatrix.sync.aligned.m8n8.b16", "ldmatrix", &[], "{d} [number]").flags("trans").hints(MATRICES),
    form("stmatrix.sync.aligned.m8n8.b16", "stmatrix", &[], "[number] {b32}").flags("trans").hints(MATRICES),
    form("movmatrix.sync.aligned.m8n8.trans.b16", "movmatrix", &[], "d u32"),
    form("mma.sync.aligned.row.col", "mma", &["f16 f32", "f16 bf16 tf32 e4m3 e5m2", "f16 bf16 tf32 e4m3 e5m2", "f16 f32"], "{d} {b32} {b32} {b32}")
        .flags("satfinite").hints(SHAPES),
    form("mma.sync.aligned.row.col", "mma", &["s32", SHORT_INTEGERS, SHORT_INTEGERS, "s32"], "{d} {b32} {b32} {b32}")
        .flags("satfinite").hints(SHAPES),
    form("mma.sync.aligned.row.col.popc", "mma", &["s32", "b1", "b1", "s32"], "{d} {b32} {b32} {b32}")
        .flags("and xor").hints(SHAPES),
    form("mma.sync.aligned.row.col", "mma", &["f64", "f64", "f64", "f64"], "{d} {f64} {f64} {f64}")
        .flags("satfinite").hints("rn m8n8k4 m16n8k4 m16n8k8 m16n8k16"),
];
