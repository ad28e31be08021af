//! Runs generated kernels on every route, and compares each with the checker's interpreter, which also vouches
//! that the kernel is well defined. `GPU_TEST_KERNELS` says how many of each family, and `GPU_TEST_SEED` which is the first.

mod classes;
mod dense;
mod edges;
mod expressions;
mod generate;
mod networks;
mod shrink;

use std::fs;
use std::sync::{Arc, LazyLock, Mutex};

use anyhow::{Result, bail, ensure};
use gpu::{Backend, CompileChecked, Gpu, KernelArg, Launch, Source, args};
use gpu_suite::{Engine, trial_needing};
use libtest_mimic::{Arguments, Trial};

use self::generate::{OUTPUTS, generate};
use self::shrink::{plain, shrink};

/// The kernels that are compiled as one module.
const BATCH: usize = 10;
const BLOCKS: u32 = 3;

/// Makes the text of a kernel from a seed.
type Generate = fn(u64) -> String;

const FAMILIES: [(&str, Generate); 6] = [
    ("seeds", generate),
    ("dense", dense::generate),
    ("edges", edges::generate),
    ("classes", classes::generate),
    ("networks", networks::generate),
    ("packed", classes::generate_packed),
];

struct Route {
    name: &'static str,
    engine: Engine,
    is_checked: bool,
    /// Devices that no test is using. A device compiles one kernel at a time.
    idle: Mutex<Vec<gpu::Result<Gpu>>>,
}

impl Route {
    /// Replaces a device that is lost, so that one kernel does not fail those after it.
    fn run(&self, gpu: &mut Gpu, kernels: &[&Kernel]) -> Result<Vec<Vec<u32>>> {
        let outputs = run_all(gpu, self.is_checked, kernels);
        if outputs.is_err() && matches!(gpu.sync(), Err(gpu::Error::DeviceLost { .. })) {
            *gpu = self.engine.open()?;
        }
        outputs
    }
}

/// A kernel's text, whose first line is its block's shape, and then the number of blocks unless that is the usual one.
struct Kernel(String);

impl Kernel {
    fn run(&self, gpu: &Gpu, launch: impl FnOnce(Launch, &[&dyn KernelArg]) -> gpu::Result<()>) -> Result<Vec<u32>> {
        let shape = self.0.lines().next().unwrap_or_default().split(' ').skip(1).map(str::parse);
        let (x, y, z, blocks) = match shape.collect::<Result<Vec<u32>, _>>()?[..] {
            [x, y, z] => (x, y, z, BLOCKS),
            [x, y, z, blocks] => (x, y, z, blocks),
            _ => bail!("the first line is not `// X Y Z`"),
        };
        let mut random = fastrand::Rng::with_seed(0);
        let input = Vec::from_iter((0..256).map(|_| random.u32(..) >> [0, 0, 0, 16, 29][random.usize(..5)]));
        let out = gpu.zeros::<u32>((blocks * x * y * z) as usize * OUTPUTS)?;
        let sums = gpu.zeros::<u32>(6)?;
        launch(Launch::new(blocks, [x, y, z]), args![&gpu.upload(&input)?, &out, &sums, 37u32])?;
        Ok([out.to_vec()?, sums.to_vec()?].concat())
    }
}

fn source_of(kernels: &[&Kernel]) -> Source {
    let each = kernels.iter().enumerate().map(|(index, kernel)| format!("namespace n{index} {{\n{}}}\n", kernel.0));
    let text =
        include_str!("../../kernels/generated/helpers.cuh").replace("#pragma once", "") + &each.collect::<String>();
    // Every double in them is also a float.
    Source::new(text).doubles_as_floats(true)
}

fn run_all(gpu: &Gpu, is_checked: bool, kernels: &[&Kernel]) -> Result<Vec<Vec<u32>>> {
    if is_checked {
        let run = |kernel: &&Kernel| {
            let checked = gpu.compile_checked(source_of(&[kernel]), "k")?;
            kernel.run(gpu, |launch, args| checked.launch(launch, args))
        };
        return kernels.iter().map(run).collect();
    }
    let entries = Vec::from_iter((0..kernels.len()).map(|index| format!("n{index}::k")));
    // SAFETY: the source is the generator's own.
    let module =
        unsafe { gpu.compile_module(source_of(kernels), &Vec::from_iter(entries.iter().map(String::as_str))) }?;
    let run = |(kernel, entry): (&&Kernel, &String)| {
        // SAFETY: the interpreter is safe, and no other route gets a kernel in which that found a bug.
        kernel.run(gpu, |launch, args| unsafe { module.kernel(entry)?.launch(launch, args) })
    };
    let outputs = kernels.iter().zip(&entries).map(run).collect();
    module.release()?;
    outputs
}

fn interpret(kernels: &[&Kernel]) -> Result<Vec<Vec<u32>>> {
    run_all(&gpu_suite::open(Backend::Check)?, false, kernels)
}

/// How a route differs from the interpreter on one kernel, if that is well defined.
fn difference(route: &Route, gpu: &mut Gpu, text: &str) -> Result<Option<String>> {
    let kernel = Kernel(text.to_owned());
    let wanted = interpret(&[&kernel])?.remove(0);
    Ok(match route.run(gpu, &[&kernel]) {
        Err(error) => Some(format!("it fails: {error:#}")),
        Ok(got) => got[0].iter().zip(&wanted).enumerate().find(|(_, (got, wanted))| got != wanted).map(
            |(at, (got, wanted))| {
                format!("word {} of thread {} is {got:#x}, not {wanted:#x}", at % OUTPUTS, at / OUTPUTS)
            },
        ),
    })
}

type Wanted = LazyLock<Result<Vec<Vec<u32>>, String>, Box<dyn FnOnce() -> Result<Vec<Vec<u32>>, String> + Send>>;

/// Each kernel comes with its name, and has its marks for shrinking.
fn trials(name: &str, marked: Vec<(String, String)>, routes: &[Arc<Route>]) -> Vec<Trial> {
    let kernels = Arc::new(Vec::from_iter(marked.iter().map(|(_, text)| Kernel(plain(text)))));
    let marked = Arc::new(marked);
    let own = kernels.clone();
    let wanted: Arc<Wanted> = Arc::new(LazyLock::new(Box::new(move || {
        interpret(&Vec::from_iter(&*own)).map_err(|error| format!("{error:#}"))
    })));
    let trial = |route: &Arc<Route>| {
        let finder = route.clone();
        let route = route.clone();
        let kernels = kernels.clone();
        let marked = marked.clone();
        let wanted = wanted.clone();
        let find =
            move || finder.idle.lock().map_or(None, |mut idle| idle.pop()).unwrap_or_else(|| finder.engine.open());
        trial_needing(route.name, name, find, move |mut gpu| {
            let wanted = (**wanted).as_ref().map_err(|error| anyhow::anyhow!("on the interpreter: {error}"));
            let result = wanted.and_then(|wanted| match route.run(&mut gpu, &Vec::from_iter(&*kernels)) {
                Ok(got) if got == *wanted => Ok(()),
                got => {
                    let agrees = |at: usize| got.as_ref().is_ok_and(|got| got[at] == wanted[at]);
                    let suspects = marked.iter().enumerate().filter(|(at, _)| !agrees(*at));
                    for (_, (name, text)) in suspects {
                        explain(&route, &mut gpu, name, text)?;
                    }
                    bail!("the kernels differ only when they are compiled together: {:?}", got.err())
                }
            });
            if let Ok(mut idle) = route.idle.lock() {
                idle.push(Ok(gpu.clone()));
            }
            result
        })
    };
    routes.iter().map(trial).collect()
}

/// Fails with the smallest kernel that still differs, if this one does.
fn explain(route: &Route, gpu: &mut Gpu, name: &str, marked: &str) -> Result<()> {
    let Some(first) = difference(route, gpu, &plain(marked))? else { return Ok(()) };
    ensure!(std::env::var_os("GPU_TEST_NO_SHRINK").is_none(), "{name}: {first}");
    let is_alike = |found: &String| found.starts_with("it fails") == first.starts_with("it fails");
    let small = shrink(marked, |text| difference(route, gpu, text).is_ok_and(|found| found.iter().any(is_alike)));
    bail!(
        "{name}: {}\nOnce it is mended, keep this in kernels/regressions:\n{small}",
        difference(route, gpu, &small)?.unwrap_or(first)
    )
}

/// Every route leaves host code out in the same way, so only a compiler that sees it can vouch for the interpreter.
fn compare_with_host(seeds: &[u64]) -> Result<()> {
    let texts = Vec::from_iter(seeds.iter().map(|&seed| plain(&classes::generate_packed(seed))));
    let wanted = classes::measure_on_host(&texts)?;
    ensure!(wanted.len() == seeds.len(), "the host's program did not finish");
    for ((seed, text), wanted) in seeds.iter().zip(texts).zip(wanted) {
        let kernel = Kernel(text);
        let got = interpret(&[&kernel]).map_err(|error| anyhow::anyhow!("seed {seed}: {error:#}"))?;
        ensure!(got[0][..OUTPUTS] == wanted, "seed {seed} has another layout on the host:\n{}", kernel.0);
    }
    Ok(())
}

fn main() -> Result<()> {
    let first = gpu_suite::seed();
    let count: u64 = std::env::var("GPU_TEST_KERNELS").map_or(Ok(3), |text| text.parse())?;
    let arguments = Arguments::from_args();
    let workers = arguments.test_threads.unwrap_or(std::thread::available_parallelism()?.get());
    let route = |name, backend, is_checked| Route {
        name,
        engine: Engine { backend, baseline: name == "baseline" },
        is_checked,
        idle: Mutex::default(),
    };
    let mut routes = Vec::new();
    for name in ["vector", "shim"] {
        // SAFETY: no other thread has been started yet. A CPU device reads the variable only when it opens.
        unsafe { std::env::set_var("GPU_CPU_ROUTE", name) };
        let route = route(name, Backend::Cpu, false);
        routes.push(Route { idle: Mutex::new((0..workers).map(|_| route.engine.open()).collect()), ..route });
    }
    routes.extend([
        route("wgsl", Backend::Wgsl, false),
        route("baseline", Backend::Wgsl, false),
        route("cuda", Backend::Cuda, false),
    ]);
    routes.extend([route("guarded", Backend::Check, true), route("guarded-cuda", Backend::Cuda, true)]);
    let routes = Vec::from_iter(routes.into_iter().map(Arc::new));

    let read = |file: std::io::Result<fs::DirEntry>| {
        let path = file?.path();
        Ok((path.display().to_string(), fs::read_to_string(path)?))
    };
    let regressions = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/kernels/regressions"))?.map(read);
    let mut all = trials("regressions", regressions.collect::<Result<_>>()?, &routes);
    for seeds in Vec::from_iter(first..first + count).chunks(BATCH) {
        for (family, generate) in FAMILIES {
            let kernels = seeds.iter().map(|&seed| (format!("seed {seed}"), generate(seed))).collect();
            let applies = |route: &&Arc<Route>| (family, route.name) != ("packed", "cuda");
            let routes = Vec::from_iter(routes.iter().filter(applies).cloned());
            all.extend(trials(&format!("{family}_{}_to_{}", seeds[0], seeds[seeds.len() - 1]), kernels, &routes));
        }
        let seeds = seeds.to_vec();
        all.push(Trial::test(format!("host::classes_from_{}", seeds[0]), move || Ok(compare_with_host(&seeds)?)));
    }
    all.push(Trial::test("shrinking_leaves_only_what_fails", || {
        let marked = (0..).map(generate).find(|text| text.contains("switch")).unwrap_or_default();
        let small = shrink(&marked, |text| text.contains("switch"));
        assert!(small.contains("switch") && !small.contains("case") && small.len() < plain(&marked).len(), "{small}");
        Ok(())
    }));
    libtest_mimic::run(&arguments, all).exit()
}
