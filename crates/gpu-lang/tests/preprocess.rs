//! The preprocessor, against the rules of the C++ standard.

use gpu_lang::{Arena, Dialect, Unit};
use gpu_source::Includes;
use gpu_source::{Error, Result, Source};

fn expand(source: impl Into<Source>) -> Result<String> {
    let arena = Arena::default();
    let source = source.into();
    let unit = Unit::new(&arena, &mut Includes::new(&source), &Dialect::Portable, &[])?;
    Ok(unit.user_tokens().map(|token| token.text).collect::<Vec<_>>().join(" "))
}

#[test]
fn macros_expand_as_the_standard_says() {
    for (text, expected) in [
        ("#define a a b\n#define b a\na", "a a"),
        ("#define f(x) x * g\n#define g(x) f(x)\nf(2)(9)", "2 * 9 * g"),
        ("#define f(x) x\n#define g f(g)\nf(g)(1) f + f\n(3)", "g ( 1 ) f + 3"),
        ("#define open f(\n#define f(x) [x]\nopen 1)", "[ 1 ]"),
        (
            "#define s(x) #x\n#define t(x) s(x)\n#define N 1  +2\ns(N) t( N ) s(\"a\\n\" 'b')",
            r#""N" "1 +2" "\"a\\n\" 'b'""#,
        ),
        ("#define j(a, b, c) a ## b ## c\nj(1,,3) j(,,) j(,x,) j(p q, r, s t) j(<,<,=)", "13 x p qrs t <<="),
        ("#define N 1\n#define j(a, b) a ## b\n#define N2 ok\nj(N, 2)", "ok"),
        ("#define v(f, ...) f(0 __VA_OPT__(,) __VA_ARGS__)\nv(g) v(g, (1, 2), 3)", "g ( 0 ) g ( 0 , ( 1 , 2 ) , 3 )"),
        ("#define p(f, rest...) q(f, ## rest)\np(1) p(1, 2)", "q ( 1 ) q ( 1 , 2 )"),
        ("#define f(x) x\nf(1\n#ifdef f\n+ 2\n#endif\n)", "1 + 2"),
        ("#define L __LINE__\n\nL __COUNTER__ __COUNTER__\n#line 70 \"o.cu\"\n__LINE__ __FILE__", "3 0 1 70 \"o.cu\""),
        ("#define U(n) _Pragma(#n)\n#define K 4\nU(unroll K) a\n#pragma omp parallel\nb", "#pragma unroll 4 a b"),
        ("#define A 1\n#pragma push_macro(\"A\")\n#undef A\nA\n#pragma pop_macro(\"A\")\nA", "A 1"),
        ("#if 0\nit's \"prose\n#bogus\n#if 1/0\n#endif\n#elif 1\nyes\n#elif 1/0\n#else\nno\n#endif", "yes"),
    ] {
        assert_eq!(expand(text).unwrap(), expected, "{text}");
    }
}

#[test]
fn conditions_follow_the_integer_rules() {
    for condition in [
        "1 + 2 * 3 == 7 && 7 / -2 == -3 && -7 % 2 == -1 && (1 << 40) >> 38 == 4 && -8 >> 1 == -4",
        "-1 < 0 && -1 > 0u && (1 ? -1 : 0u) > 0 && ~0u == 18446744073709551615",
        "0x1F == 037 && 0b11 == 3 && 1'000ll == 1000 && 'a' == 97 && '\\n' == 10 && '\\xff' < 0",
        "(1 || 1 / 0) && !(0 && 1 % 0) && (0 ? 1 / 0 : 1) && not false",
        "defined __CUDACC__ && defined(__device__) && !defined(NOPE) && NOPE == 0 && __CUDA_ARCH__ == 800",
        "__has_include(<stdint.h>) && !__has_include(\"absent.h\") && !(defined(VER) && VER(1, 2))",
        "INT_MAX == 2147483647 && UINT64_MAX > 0 && CUDART_VERSION >= 12000",
    ] {
        let text = format!("#include <stdint.h>\n#if {condition}\nyes\n#endif");
        assert_eq!(expand(text).unwrap(), "yes", "{condition}");
    }
}

#[test]
fn a_header_marked_once_is_read_once_by_any_path() {
    let text = "#define H <a/one.h>\n#include H\n#include \"a/../a/one.h\"\n#include \"two.h\"\n#include \"two.h\"";
    assert_eq!(expand(Source::new(text).header("a/one.h", "#pragma once\n1").header("two.h", "2")).unwrap(), "1 2 2");
}

#[test]
fn mistakes_are_reported_at_their_line() {
    for (text, line, cause) in [
        ("\n#if 1\n", 2, "no #endif"),
        ("#endif", 1, "no #if"),
        ("#if 0\n#else\n#else\n#endif", 3, "after #else"),
        ("#if 1 +\n#endif", 1, "expected a value"),
        ("#if 1 / 0\n#endif", 1, "division by zero"),
        ("#if V(1)\n#endif", 1, "`V` is not defined"),
        ("#define f(a, b)\n\nf(1)", 3, "takes 2 arguments"),
        ("#define f(a)\nf(1\n\n", 2, "never closed"),
        ("#define f(a b)", 1, "malformed"),
        ("#define j(a, b) a ## b\nj(+, /)", 2, "pasting"),
        ("\n/* open", 2, "never closed"),
        ("#inclde <a>", 1, "no directive #inclde"),
        ("#include a", 1, "expected \"FILE\""),
        ("a\n\0", 2, "NUL"),
        ("{\n)\n}", 2, "closes nothing"),
    ] {
        let Err(Error::Compile { diagnostics, .. }) = expand(text) else { panic!("{text} was accepted") };
        assert!(diagnostics[0].line == line && diagnostics[0].message.contains(cause), "{text}: {}", diagnostics[0]);
    }
}

#[test]
fn runaway_sources_hit_a_limit() {
    let levels = |define: fn(usize) -> String| (0..60).map(define).collect::<String>();
    let doubling_includes = (0..60).fold(Source::new("#include \"0.h\""), |source, level| {
        source.header(format!("{level}.h"), format!("#include \"{}.h\"\n", level + 1).repeat(2))
    });
    for source in [
        Source::new(levels(|n| format!("#define M{n} M{0} M{0}\n", n + 1)) + "#define M60\nM0"),
        Source::new("#define P(x) x ## x\n#define Q(x) P(x)\n".to_owned() + &"Q(".repeat(60) + "a" + &")".repeat(60)),
        Source::new("#define S(x) #x\n#define T(x) S(x)\n".to_owned() + &"T(".repeat(60) + "a" + &")".repeat(60)),
        Source::new("#define F(x) x\n".to_owned() + &"F(".repeat(1000) + &")".repeat(1000)),
        Source::new("(".repeat(100_000)),
        doubling_includes,
    ] {
        assert!(matches!(expand(source), Err(Error::SourceLimit(_))));
    }
    assert!(expand(format!("#if {}1\n#endif", "!(".repeat(100_000))).unwrap_err().to_string().contains("limit"));
}

#[test]
fn a_users_macros_leave_the_library_alone() {
    let source = Source::new("#define x )\n#include <cuda_fp16.h>\nT x").define("T", "(");
    assert_eq!(expand(source).unwrap(), "( )");
}
