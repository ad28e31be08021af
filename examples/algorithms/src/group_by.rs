//! Totals the takings of each shop from a million made-up sales, in one graph.

use gpu_algo::{Expression, Operator};

const SALES: usize = 1_000_000;

fn main() -> gpu::Result<()> {
    let gpu = gpu::open(0)?;
    let column = |value: fn(u32) -> u32| gpu.upload(&(0..SALES as u32).map(value).collect::<Vec<_>>());
    let shop = column(|sale| 100 + sale * 7 % 5)?;
    let price = column(|sale| 199 + sale % 800)?;
    let quantity = column(|sale| 1 + sale % 3)?;
    // SAFETY: the text touches no memory.
    let takings =
        unsafe { Expression::<u64>::new("1ull * price * quantity") }.array::<u32>("price").array::<u32>("quantity");

    let builder = gpu.graph();
    let each = builder.scratch(SALES)?;
    takings.map(&builder, &each, &[&price, &quantity])?;
    let totals = gpu_algo::group_by(&builder, &shop, &each, Operator::Sum)?;
    builder.finish()?.replay()?;

    for (shop, cents) in totals.to_vec()? {
        println!("shop {shop}: {}.{:02}", cents / 100, cents % 100);
    }
    Ok(())
}
