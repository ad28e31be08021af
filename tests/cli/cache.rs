use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use crate::{Sandbox, outcome};

fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", "#include <v.h>\n__global__ void k() { if (blockIdx.x == 0) printf(\"value %d\\n\", V); }");
    sandbox.write("include/v.h", "#define V 1");
    sandbox
}

fn run(sandbox: &Sandbox) -> Command {
    sandbox.command("run k.cu k --grid 100000 --block 1 --backend cpu -I include --json")
}

#[track_caller]
fn was_cached(command: &mut Command, value: u32) -> bool {
    outcome(command).prints(&format!("value {value}\n")).json()["cached"] == true
}

#[test]
fn a_hit_starts_no_compiler_and_a_changed_input_misses() {
    let sandbox = sandbox();
    let wrapper = |version: &str| {
        // Written by a child, since a file that this process had open for writing may not be run yet.
        let script = format!("#!/bin/sh\n# {version}\necho >> calls\nexec c++ {version} \"$@\"\n");
        assert!(
            Command::new("sh")
                .args(["-c", "printf %s \"$1\" > \"$0\"; chmod +x \"$0\""])
                .arg(sandbox.path("my cxx"))
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
    };
    let run = || {
        let mut command = run(&sandbox);
        command.env("CXX", sandbox.path("my cxx"));
        command
    };
    wrapper("-DOLD");
    assert!(!was_cached(&mut run(), 1));
    fs::remove_file(sandbox.path("calls")).unwrap();
    assert!(was_cached(&mut run(), 1) && !sandbox.path("calls").exists());

    assert!(!was_cached(run().env("GPU_CACHE", "off"), 1));
    let mut wider = sandbox.command("run k.cu k --grid 1 --block 2 --backend cpu -I include --json");
    assert_eq!(outcome(wider.env("CXX", sandbox.path("my cxx"))).json()["cached"], false, "a new shape is compiled");
    assert!(!was_cached(run().arg("-DOTHER"), 1));
    assert!(!was_cached(
        run().env("GPU_CPU_ARCH", if cfg!(target_arch = "x86_64") { "x86-64" } else { "armv8.1-a" }),
        1
    ));
    sandbox.write("include/v.h", "#define V 2");
    assert!(!was_cached(&mut run(), 2) && was_cached(&mut run(), 2));
    wrapper("-DNEWER");
    assert!(!was_cached(&mut run(), 2));
}

#[test]
fn eight_processes_share_a_cold_cache() {
    let sandbox = sandbox();
    let children: Vec<_> = (0..8).map(|_| run(&sandbox).stdout(Stdio::piped()).spawn().unwrap()).collect();
    for child in children {
        assert!(child.wait_with_output().unwrap().stdout.starts_with(b"value 1\n"));
    }
    assert!(was_cached(&mut run(&sandbox), 1));
}

#[test]
fn truncated_entries_are_replaced() {
    let sandbox = sandbox();
    was_cached(&mut run(&sandbox), 1);
    for entry in fs::read_dir(sandbox.path("cache")).unwrap() {
        let file = fs::File::options().write(true).open(entry.unwrap().path()).unwrap();
        file.set_len(file.metadata().unwrap().len() / 2).unwrap();
    }
    assert!(!was_cached(&mut run(&sandbox), 1) && was_cached(&mut run(&sandbox), 1));
}

#[test]
fn an_unusable_folder_only_costs_a_compile() {
    let sandbox = sandbox();
    fs::create_dir(sandbox.path("locked")).unwrap();
    fs::set_permissions(sandbox.path("locked"), fs::Permissions::from_mode(0o500)).unwrap();
    for folder in [sandbox.path("locked"), sandbox.path("k.cu/below a file"), "/proc/absent".into()] {
        assert!(!was_cached(run(&sandbox).env("GPU_CACHE_DIR", folder), 1));
    }
    was_cached(&mut run(&sandbox), 1);
    if cfg!(target_os = "linux") {
        assert!(was_cached(run(&sandbox).env("TMPDIR", "/proc/absent"), 1));
        assert!(!was_cached(run(&sandbox).env("TMPDIR", "/proc/absent").arg("-DOTHER"), 1));
    }
}

#[test]
fn the_cache_command_reports_bounds_and_clears() {
    let sandbox = sandbox();
    let size = || sandbox.gpu("cache size").succeeds().stdout.trim().parse::<u64>().unwrap();
    sandbox.gpu("cache path").prints(&sandbox.path("cache").to_string_lossy());
    was_cached(run(&sandbox).env("GPU_CACHE_MAX_MB", "0"), 1);
    assert_eq!(size(), 0);
    was_cached(&mut run(&sandbox), 1);
    assert!(size() > 1000);
    sandbox.write("cache/mine.txt", "kept");
    sandbox.gpu("cache clear").succeeds();
    assert!(size() == 0 && sandbox.path("cache/mine.txt").exists());
    outcome(run(&sandbox).env("GPU_CACHE_MAX_MB", "lots")).fails(1, "GPU_CACHE_MAX_MB is `lots`");
}
