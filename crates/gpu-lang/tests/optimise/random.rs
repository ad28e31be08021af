//! Random programs compute the same once optimised, and what the analyses say of them is true.

use std::collections::HashMap;

use gpu_lang::analysis::{Range, Ranges, Rules, Uniformity};
use gpu_lang::ir::{FunctionId, Module};
use gpu_lang::passes::{Options, optimise};

use crate::generate::generate;
use crate::interpret::Thread;
use crate::shrink::shrink;

/// `GPU_TEST_SEEDS` asks for a longer run.
fn seeds(usual: u64) -> std::ops::Range<u64> {
    0..std::env::var("GPU_TEST_SEEDS").map_or(usual, |count| count.parse().expect("GPU_TEST_SEEDS is a number"))
}

/// What is wrong with the optimised kernel, if anything.
fn fault(module: &Module, block: Option<[u32; 3]>, buffer: &[u8]) -> Option<String> {
    let optimised = optimise(module, 0, block, &Options::default()).unwrap();
    let ranges = Ranges::new(module, &optimised, block);
    let fault = [[0, 0, 0], [1, 3, 0], [16, 1, 0], [47, 2, 0]].into_iter().find_map(|index| {
        let [before, after] = [&module.functions[FunctionId(2)], &optimised]
            .map(|function| Thread::run(module, function, index, buffer, false));
        if !before.is_defined {
            return None;
        }
        if let Some(at) = before.buffer().into_iter().zip(after.buffer()).position(|(a, b)| a != b) {
            return Some(format!("thread {index:?} leaves another byte at {at}"));
        }
        after.trace.iter().find_map(|&(value, _, bits)| {
            let range = ranges.of(value);
            let number = Range::exactly(optimised.type_of(value), bits);
            let holds = number.within(range.min, range.max) && number.zeros >= range.zeros.min(32);
            (!holds).then(|| format!("%{} is {} in thread {index:?}, outside {range:?}", value.0, number.min))
        })
    })?;
    Some(format!("{fault}\n{}", optimised.display(module)))
}

#[test]
fn optimised_programs_compute_the_same_within_their_bounds() {
    for seed in seeds(200) {
        let (module, buffer) = generate(seed);
        assert!(Thread::run(&module, &module.functions[FunctionId(2)], [0; 3], &buffer, false).is_defined);
        let block = (seed % 2 == 0).then_some([48, 4, 1]);
        if fault(&module, block, &buffer).is_some() {
            let module = shrink(module, |module| fault(module, block, &buffer).is_some());
            panic!("seed {seed}: {}\nfrom {module}", fault(&module, block, &buffer).unwrap_or_default());
        }
    }
}

#[test]
fn values_have_the_shapes_that_are_claimed() {
    for seed in seeds(40) {
        let (module, buffer) = generate(seed);
        let block = [[64, 1, 1], [16, 4, 1], [12, 5, 1], [4, 16, 1]][seed as usize % 4];
        let function = optimise(&module, 0, Some(block), &Options::default()).unwrap();
        let uniformity = Uniformity::new(&module, &function, Some(block), Rules::Lockstep);
        let mut bases = HashMap::new();
        let mut attendance = HashMap::new();
        let threads = block[0] * block[1];
        for rank in 0..threads {
            for (value, passes, bits) in
                Thread::run(&module, &function, [rank % block[0], rank / block[0], 0], &buffer, true).trace
            {
                let shape = uniformity.value(value);
                let control = uniformity.control(value).0;
                *attendance.entry((value, passes.clone(), rank / control * control, control)).or_insert(0) += 1;
                let mask = if shape.may_wrap { u32::MAX.into() } else { function.type_of(value).mask() };
                let base = bits.wrapping_sub((shape.stride as u64).wrapping_mul((rank % shape.run.0).into())) & mask;
                let first = *bases.entry((value, passes, rank / shape.run.0)).or_insert(base);
                assert!(first == base, "seed {seed}: %{} is not {shape:?}\n{}", value.0, function.display(&module));
            }
        }
        for ((value, _, first, run), count) in attendance {
            assert!(
                count == run.min(threads - first),
                "seed {seed}: %{} diverges\n{}",
                value.0,
                function.display(&module)
            );
        }
    }
}
