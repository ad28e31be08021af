use std::fs;

use anyhow::Result;
use gpu::{Cache, Error, Gpu, Launch, Origin, Source, args};

use crate::{ALL, COMPILING, assert_error, compile, launch, source, tests};

tests! {
    ALL => one_template_loads_twice_with_different_defines;
    COMPILING => headers_come_from_memory_and_from_folders;
    COMPILING => the_nearest_of_two_headers_with_one_name_is_read;
    COMPILING => errors_point_at_the_users_line;
    COMPILING => entries_that_pick_no_kernel_are_explained;
    COMPILING => entries_and_defines_cannot_inject_code;
    COMPILING => sources_past_the_limits_are_refused;
    COMPILING => the_users_macros_and_names_do_not_disturb_ours;
    COMPILING => fast_math_is_a_separate_module;
    COMPILING => each_cache_tier_answers_and_notices_an_edited_header;
    COMPILING => a_recording_holds_the_headers;
}

fn run_one(gpu: &Gpu, source: impl Into<Source>, entry: &str) -> Result<(i32, Origin)> {
    let kernel = compile(gpu, source, entry)?;
    let out = gpu.zeros::<i32>(1)?;
    launch(&kernel, Launch::new(1, 1), args![&out])?;
    Ok((out.to_vec()?[0], kernel.module().origin()))
}

fn one_template_loads_twice_with_different_defines(gpu: Gpu) -> Result<()> {
    let kernels = [8, 16].map(|tile| compile(&gpu, source("configured.cu")?.define("TILE", tile), "configured< int >"));
    for (tile, kernel) in [8, 16].into_iter().zip(kernels) {
        let out = gpu.zeros::<i32>(tile as usize)?;
        launch(&kernel?, Launch::new(1, tile as u32), args![&out])?;
        assert!(out.to_vec()?.into_iter().eq((100..100 + tile).rev()));
    }
    Ok(())
}

fn headers_come_from_memory_and_from_folders(gpu: Gpu) -> Result<()> {
    let folder = tempfile::Builder::new().prefix("in \"clude's\" é $(x)").tempdir()?;
    fs::write(folder.path().join("disk.h"), b"\xef\xbb\xbf#define A 1 // \xe9\r\n")?;
    fs::write(folder.path().join("both.h"), "#define B 0")?;
    let source = Source::new("#include <disk.h>\n#include \"both.h\"\n#include \"sub/outer.h\"\n__global__ void k(int* out) { *out = A + B + C; }")
        .include_dir(folder.path())
        .header("both.h", "#define B 20")
        .header("sub/outer.h", "#include \"inner.h\"")
        .header("sub/inner.h", "#define C 300");
    assert_eq!(run_one(&gpu, source, "k")?.0, 321);
    Ok(())
}

fn errors_point_at_the_users_line(gpu: Gpu) -> Result<()> {
    let place = |text: &str| {
        let source = Source::new(text).named("my file.cu").header("h.h", "\n\n__device__ int f() { return nope; }");
        match compile(&gpu, source, "k") {
            Err(Error::Compile { diagnostics, .. }) => (diagnostics[0].file.clone(), diagnostics[0].line),
            other => panic!("{other:?}"),
        }
    };
    let in_main = |line| ("my file.cu".to_owned(), line);
    assert_eq!(
        place("int main() {}\n#define M(x) \\\n x + nope\n__global__ void k(int* p) {\n *p = M(1);\n}"),
        in_main(5)
    );
    assert_eq!(place("#include \"h.h\"\n__global__ void k() { f(); }"), ("h.h".to_owned(), 3));
    assert_eq!(place("\n#error stop\n"), in_main(2));
    assert_eq!(place("__global__ void k() {\n\n f(1;\n}"), in_main(3));
    assert_eq!(
        place("#include <algorithm>\nstruct S {};\n__global__ void k(S* s) {\n\n *s = std::min(s[0], s[1]);\n}"),
        in_main(5)
    );
    let calls_host =
        "#include <vector>\nint f() { return std::vector<int>(2)[0]; }\n__global__ void k(int* p) { *p = f(); }";
    assert_error!(compile(&gpu, calls_host, "k"), Error::Compile { .. }, "kernel.cu:3", "`f`", "host function");
    Ok(())
}

fn entries_that_pick_no_kernel_are_explained(gpu: Gpu) -> Result<()> {
    let text = "namespace a { __global__ void k(int* p) { *p = 1; } __global__ void only(int* p) { *p = 2; } }
                namespace b { __global__ void k(int*) {} }
                template <class T, int N> __global__ void t(T*) {}
                __global__ void twice(int*) {} __global__ void twice(float*) {}";
    assert_error!(compile(&gpu, text, "absent"), Error::UnknownEntry { .. }, "a::k, a::only, b::k, t<class T, int N>");
    assert_error!(compile(&gpu, text, "k"), Error::UnknownEntry { .. }, "a::k, b::k");
    assert_error!(compile(&gpu, text, "t"), Error::Compile { .. }, "kernel.cu:3", "t<class T, int N>");
    assert_error!(compile(&gpu, text, "t<int>"), Error::Compile { .. }, "kernel.cu:3");
    assert_error!(compile(&gpu, text, "twice"), Error::Compile { .. }, "overloaded");
    assert_eq!((run_one(&gpu, text, "::a::k")?.0, run_one(&gpu, text, "only")?.0), (1, 2));
    Ok(())
}

fn entries_and_defines_cannot_inject_code(gpu: Gpu) -> Result<()> {
    let text = "template <int N> __global__ void k(int* p) { *p = N + sizeof(TEXT); }";
    for entry in
        ["", "k<1>; int x", "k<1>), f(k<2>", "k<1>\n#include \"x\"", "k<1> // c", "k<[]{ return 1; }()>", "k\0"]
    {
        assert_error!(compile(&gpu, text, entry), Error::InvalidInput(_), "not the name of a kernel");
    }
    for (name, value) in [("A", "1\n#error"), ("A", "1 \\"), ("A", "/*"), ("A B", "1"), ("", "1"), ("A(", "1")] {
        assert_error!(
            compile(&gpu, Source::new(text).define(name, value), "k<1>"),
            Error::InvalidInput(_),
            "cannot define"
        );
    }
    assert_eq!(
        run_one(&gpu, Source::new(text).define("TEXT", "\"a, b; `c`\"").define("TWICE(x)", "2 * x"), "k<TWICE(50)>")?.0,
        110
    );
    Ok(())
}

fn sources_past_the_limits_are_refused(gpu: Gpu) -> Result<()> {
    let bomb: String = (0..40).map(|level| format!("#define M{level} M{0} M{0}\n", level + 1)).collect();
    assert_error!(compile(&gpu, bomb + "M0", "k"), Error::SourceLimit(_), "kernel.cu:41", "macros expand");
    assert_error!(
        compile(&gpu, Source::new("#include \"a.h\"").header("a.h", "#include \"a.h\""), "k"),
        Error::SourceLimit(_),
        "a.h:1"
    );
    assert_error!(compile(&gpu, " ".repeat(Source::MAX_BYTES + 1), "k"), Error::SourceLimit(_), "16 MiB");
    Ok(())
}

fn the_users_macros_and_names_do_not_disturb_ours(gpu: Gpu) -> Result<()> {
    let text = "typedef unsigned long uint64_t; typedef int uint;
                constexpr int INT_MAX = 1000; __device__ int range = 200, block = 30, home = 4;
                namespace std { template <class, class> struct is_same { enum { value = 50000 }; }; }
                __global__ void k(int* out) { __syncthreads(); *out = INT_MAX + range + block + home + std::is_same<uint, uint64_t>::value; }
                #define N 1
                #define T 2
                #define value 3
                #define type 4";
    assert_eq!(run_one(&gpu, text, "k")?.0, 51234);
    Ok(())
}

fn fast_math_is_a_separate_module(gpu: Gpu) -> Result<()> {
    let source = Source::new("__global__ void k(int* out) { *out = 1000 * expf(*out + 1); }");
    assert_eq!(run_one(&gpu, &source, "k")?, (2718, Origin::Compiled));
    assert_eq!(run_one(&gpu, source.fast_math(true), "k")?, (2718, Origin::Compiled));
    Ok(())
}

fn each_cache_tier_answers_and_notices_an_edited_header(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let cache = Cache::at(folder.path().join("cache"));
    let header = folder.path().join("value.h");
    let file = folder.path().join("k.cu");
    fs::write(
        &file,
        "#include \"value.h\"\n#ifndef VALUE\n#define VALUE 0\n#endif\n__global__ void k(int* out) { *out = VALUE; }",
    )?;
    let reopen = || gpu::open_on(gpu.info().backend, 0).inspect(|gpu| gpu.set_cache(cache.clone()));
    let first = reopen()?;
    let source = Source::from_file(&file)?;
    assert_eq!(run_one(&first, &source, "k")?, (0, Origin::Compiled));
    assert!(compile(&first, &source, "k")?.module().warnings()[0].contains("\"value.h\" was not found"));
    for value in [1, 2] {
        fs::write(&header, format!("#define VALUE {value}"))?;
        assert_eq!(run_one(&first, &source, "k")?, (value, Origin::Compiled));
        assert_eq!(run_one(&first, &source, "k")?, (value, Origin::Memory));
        assert_eq!(run_one(&reopen()?, &source, "k")?, (value, Origin::Disk));
    }
    cache.clear()?;
    assert_eq!((cache.size()?, run_one(&reopen()?, &source, "k")?), (0, (2, Origin::Compiled)));
    Ok(())
}

fn a_recording_holds_the_headers(gpu: Gpu) -> Result<()> {
    let request = || compile(&gpu, source("configured.cu")?.define("TILE", 1), "configured<int>");
    request()?;
    gpu.start_recording();
    request()?;
    assert!(compile(&gpu, "broken (", "k").is_err());
    let manifest = gpu.finish_recording();
    let file = tempfile::NamedTempFile::new()?;
    manifest.save(file.path())?;
    assert_eq!(gpu::Manifest::load(file.path())?, manifest);
    let [(recorded, entries)] = &manifest.modules().collect::<Vec<_>>()[..] else { panic!("{manifest:?}") };
    assert_eq!((recorded.path(), run_one(&gpu, recorded, &entries[0])?.0), (None, 100));
    Ok(())
}

fn the_nearest_of_two_headers_with_one_name_is_read(gpu: Gpu) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let text = "#include \"limits.h\"\n#include \"sub/a.h\"\n#ifndef A\n#define A 0\n#endif\n__global__ void k(int* out) { *out = A + B; }";
    fs::write(folder.path().join("k.cu"), text)?;
    fs::write(folder.path().join("limits.h"), "#define A 1")?;
    let source = Source::from_file(folder.path().join("k.cu"))?.header("sub/a.h", "#include \"b.h\"");
    assert_eq!(run_one(&gpu, source.header("sub/b.h", "#define B 10").header("b.h", "#define B 20"), "k")?.0, 11);
    Ok(())
}
