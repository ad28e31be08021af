//! Runs the programs on the default backend.

use std::process::Command;

fn printed(command: &mut Command) -> String {
    let output = command.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

#[test]
fn the_chain_is_solved() {
    let text = printed(Command::new(env!("CARGO_BIN_EXE_solve")).arg("data/chain.mtx"));
    assert_eq!(
        text.lines().map(|line| format!("{:.9}", line.parse::<f64>().unwrap())).collect::<Vec<_>>(),
        [2, 3, 3, 2].map(|x| format!("{x}.000000000"))
    );
}

#[test]
fn the_takings_add_up() {
    let total = |shop: u64| {
        (0..1_000_000).filter(|sale| sale * 7 % 5 == shop).map(|sale| (199 + sale % 800) * (1 + sale % 3)).sum::<u64>()
    };
    let lines = (0..5).map(|shop| format!("shop {}: {}.{:02}\n", 100 + shop, total(shop) / 100, total(shop) % 100));
    assert_eq!(printed(&mut Command::new(env!("CARGO_BIN_EXE_group-by"))), lines.collect::<String>());
}
