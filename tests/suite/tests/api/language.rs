//! Kernels that check the rules of C++ on themselves, under our own front end and under real compilers.

use anyhow::{Result, ensure};
use gpu::{Backend, Gpu, Launch, args};

use crate::{COMPILING, compile, launch, source};

crate::tests! {
    COMPILING => statements;
    COMPILING => expressions;
    COMPILING => classes;
    COMPILING => templates;
    COMPILING => matrices;
    &[Backend::Cpu, Backend::Wgsl] => random_numbers;
    &[Backend::Cpu] => random_doubles;
    &[Backend::Cpu] => the_hosts_compiler_agrees in [("GPU_CPU_ROUTE", "shim")];
}

/// Runs one warp of a source's `test`, and returns the route that it took.
fn check(gpu: &Gpu, name: &str) -> Result<String> {
    let source = source(&format!("language/{name}.cu"))?;
    let text = std::fs::read_to_string(source.path().unwrap_or("".as_ref()))?;
    let (kernel, passed) = (compile(gpu, source, "test")?, gpu.zeros::<i32>(text.lines().count() + 1)?);
    launch(&kernel, Launch::new(1, 32), args![&passed, 1])?;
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
    for name in ["statements", "expressions", "classes", "templates", "matrices", "random"] {
        assert_eq!(check(&gpu, name)?, "shim");
    }
    Ok(())
}
