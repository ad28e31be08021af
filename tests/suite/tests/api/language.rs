//! Kernels that check the rules of C++ on themselves, under our own front end and under real compilers.

use anyhow::{Result, ensure};
use gpu::{Backend, Gpu, Launch, Standard, args};

use crate::{COMPILING, compile, launch, source};

crate::tests! {
    COMPILING => statements;
    COMPILING => expressions;
    COMPILING => classes;
    COMPILING => templates;
    COMPILING => matrices;
    COMPILING => host_code;
    COMPILING => layouts;
    COMPILING => conversions;
    COMPILING => modern_cpp;
    COMPILING => standard_library;
    COMPILING => cub;
    COMPILING => approximate_instructions;
    &[Backend::Cuda, Backend::Cpu] => bessel_functions;
    COMPILING => torch;
    &[Backend::Cpu, Backend::Wgsl] => thrust;
    &[Backend::Cpu, Backend::Wgsl] => extensions;
    COMPILING => overloaded_kernels_are_picked_by_their_parameters;
    &[Backend::Cpu, Backend::Wgsl] => random_numbers;
    &[Backend::Cpu] => random_doubles;
    &[Backend::Cpu] => the_hosts_compiler_agrees in [("GPU_CPU_ROUTE", "shim")];
}

/// Runs one block of a source's `test`, and returns the route that it took.
fn check(gpu: &Gpu, name: &str) -> Result<String> {
    let mut source = source(&format!("language/{name}.cu"))?;
    if name == "modern" {
        source = source.standard(Standard::Cpp20);
    }
    let threads = if name == "cub" { 96 } else { 32 };
    let text = std::fs::read_to_string(source.path().unwrap_or("".as_ref()))?;
    let kernel = compile(gpu, source, "test")?;
    let passed = gpu.zeros::<i32>(text.lines().count() + 1)?;
    launch(&kernel, Launch::new(1, threads), args![&passed, 1])?;
    let marks = passed.to_vec()?;
    let failed = text.lines().zip(&marks[1..]).filter(|(line, mark)| line.contains("CHECK(") && **mark != 1);
    let failed: Vec<_> = failed.map(|(line, _)| line.trim()).collect();
    ensure!(failed.is_empty(), "these did not hold in {name}.cu:\n{}", failed.join("\n"));
    Ok(kernel.module().route().to_owned())
}

fn check_without_shim(gpu: &Gpu, name: &str) -> Result<()> {
    let route = check(gpu, name)?;
    ensure!(route != "shim" || std::env::var_os("GPU_CPU_ROUTE").is_some(), "the front end refused {name}.cu");
    Ok(())
}

fn host_code(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "host_code")
}

fn modern_cpp(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "modern")
}

fn standard_library(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "standard_library")
}

fn cub(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "cub")
}

fn approximate_instructions(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "approximations")
}

fn bessel_functions(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "bessel")
}

fn torch(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "torch")
}

fn thrust(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "thrust")
}

fn extensions(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "extensions")
}

fn layouts(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "layouts")
}

fn conversions(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "conversions")
}

fn overloaded_kernels_are_picked_by_their_parameters(gpu: Gpu) -> Result<()> {
    let text = "typedef unsigned word;
        namespace n {
        __global__ void put(int* out, int) { *out = 1; }
        __global__ void put(int* out, word) { *out = 2; }
        template <class T> __global__ void put(T* out, int, int) { *out = 3; }
        template <class T> __global__ void put(T* out, int, unsigned) { *out = 4; }
        }";
    let out = gpu.zeros::<i32>(1)?;
    for (entry, arguments, expected) in [
        ("put(int*, int)", args![&out, 0i32], 1),
        ("n::put(int* out, unsigned int)", args![&out, 0u32], 2),
        ("put<int>(int*, int, int)", args![&out, 0i32, 0i32], 3),
        ("put<int>(T*, int, word)", args![&out, 0i32, 0u32], 4),
    ] {
        launch(&compile(&gpu, text, entry)?, Launch::new(1, 1), arguments)?;
        assert_eq!(out.to_vec()?, [expected], "{entry}");
    }
    let ambiguous = compile(&gpu, text, "put").expect_err("the name alone picks none").to_string();
    assert!(ambiguous.contains("put(int"), "{ambiguous}");
    Ok(())
}

fn statements(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "statements")
}

fn expressions(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "expressions")
}

fn classes(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "classes")
}

fn templates(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "templates")
}

fn matrices(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "matrices")
}

fn random_numbers(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "random")
}

fn random_doubles(gpu: Gpu) -> Result<()> {
    check_without_shim(&gpu, "random_doubles")
}

fn the_hosts_compiler_agrees(gpu: Gpu) -> Result<()> {
    let of_cpp = ["statements", "expressions", "classes", "templates", "matrices", "random"];
    let of_libraries = ["standard_library", "cub", "torch", "thrust"];
    for name in of_cpp.into_iter().chain(["host_code", "layouts", "conversions", "modern"]).chain(of_libraries) {
        assert_eq!(check(&gpu, name)?, "shim");
    }
    Ok(())
}
