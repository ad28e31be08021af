use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::process::Stdio;

use crate::{ADD, Sandbox, floats, outcome};

const RUN: &str = "check add.cu add --grid 1 --block 3 c=1";
const SMALL: &str = "x=[1,2,3] y=zeros:3";

fn names_in(sandbox: &Sandbox, folder: &str) -> Vec<String> {
    let entries = fs::read_dir(sandbox.path(folder)).unwrap();
    let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

#[test]
fn a_save_keeps_the_link_and_the_permissions() {
    let sandbox = Sandbox::new();
    sandbox.write("out/real.npy", "old");
    fs::set_permissions(sandbox.path("out/real.npy"), fs::Permissions::from_mode(0o662)).unwrap();
    symlink("real.npy", sandbox.path("out/link.npy")).unwrap();
    symlink("out/new.npy", sandbox.path("dangling.npy")).unwrap();
    sandbox.gpu(&format!("{RUN} {SMALL} --save y=out/link.npy --save x=dangling.npy")).succeeds();
    assert_eq!(sandbox.load::<f32>("out/real.npy").0, [2., 3., 4.]);
    assert_eq!(sandbox.load::<f32>("out/new.npy").0, [1., 2., 3.]);
    assert!(sandbox.path("out/link.npy").is_symlink() && sandbox.path("dangling.npy").is_symlink());
    assert_eq!(sandbox.path("out/real.npy").metadata().unwrap().permissions().mode() & 0o777, 0o662);
}

/// The limit on a file's size stops the second save halfway, with an error or with a signal.
#[test]
fn a_save_that_fails_or_is_killed_changes_no_file_and_leaves_none() {
    let sandbox = Sandbox::new();
    sandbox.write("out/small.npy", "old");
    sandbox.write("out/real.npy", "old");
    symlink("out/real.npy", sandbox.path("link.npy")).unwrap();
    for (action, signal) in [(libc::SIG_IGN, None), (libc::SIG_DFL, Some(libc::SIGXFSZ))] {
        let mut command =
            sandbox.command(&format!("{RUN} x=zeros:3 y=zeros:50000 --save x=out/small.npy --save y=link.npy"));
        let limit = |bytes| libc::rlimit { rlim_cur: bytes, rlim_max: bytes };
        // SAFETY: these calls may be made between fork and exec.
        unsafe {
            command.pre_exec(move || {
                libc::signal(libc::SIGXFSZ, action);
                libc::setrlimit(libc::RLIMIT_FSIZE, &limit(100_000));
                libc::setrlimit(libc::RLIMIT_CORE, &limit(0));
                Ok(())
            })
        };
        let output = command.env("GPU_CACHE", "off").output().unwrap();
        assert_eq!(output.status.signal(), signal);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(signal.is_some() || said.contains("--save y: cannot write link.npy"), "{said}");
        assert_eq!(names_in(&sandbox, "out"), ["real.npy", "small.npy"]);
        for name in ["out/real.npy", "out/small.npy"] {
            assert_eq!(fs::read(sandbox.path(name)).unwrap(), b"old");
        }
    }
}

#[test]
fn a_save_that_would_lose_a_file_is_refused_before_the_run() {
    let sandbox = Sandbox::new();
    let source = format!("#define NAME \"inner.h\"\n#include NAME\n#if 0\n#include <other.h>\n#endif\n{ADD}");
    sandbox.write("add.cu", source.replace("{ y", "{ printf(\"ran\"); y"));
    for name in ["inner.h", "include/other.h", "old.npy", "locked.npy"] {
        sandbox.write(name, "// kept");
    }
    fs::set_permissions(sandbox.path("locked.npy"), fs::Permissions::from_mode(0o444)).unwrap();
    fs::hard_link(sandbox.path("old.npy"), sandbox.path("twin.npy")).unwrap();
    fs::hard_link(sandbox.path("add.cu"), sandbox.path("copy.npy")).unwrap();
    symlink("new.npy", sandbox.path("link.npy")).unwrap();
    symlink("circle.npy", sandbox.path("circle.npy")).unwrap();
    for (saves, cause) in [
        ("x=new.npy --save y=include/../new.npy", "--save x writes the same file"),
        ("x=new.npy --save y=link.npy", "the same file"),
        ("x=old.npy --save y=twin.npy", "the same file"),
        ("y=./add.cu", "would destroy the source, add.cu"),
        ("y=copy.npy", "would destroy the source"),
        ("y=inner.h", "would destroy a header"),
        ("y=include/other.h", "would destroy a header"),
        ("y=locked.npy", "read-only"),
        ("y=include", "it is a folder"),
        ("y=absent/", "it names a folder"),
        ("y=circle.npy", "circle"),
        ("y=all.npz:y", "not into an archive"),
    ] {
        let refused = sandbox.gpu(&format!("{RUN} {SMALL} -I include --save {saves}"));
        assert_eq!(refused.stdout, "");
        refused.fails(1, cause);
    }
}

#[test]
fn devices_pipes_and_descriptors_are_written_where_they_stand() {
    let sandbox = Sandbox::new();
    let sums = floats(&[2., 3., 4.]);
    sandbox.gpu(&format!("{RUN} {SMALL} --save x=/dev/null --save y=/dev/null")).succeeds();

    let to_stdout = || sandbox.command(&format!("{RUN} {SMALL} --save y=/dev/stdout"));
    assert!(to_stdout().output().unwrap().stdout.ends_with(&sums));
    sandbox.write("log", "earlier");
    let log = fs::File::options().append(true).open(sandbox.path("log")).unwrap();
    outcome(to_stdout().stdout(Stdio::from(log))).succeeds();
    let log = fs::read(sandbox.path("log")).unwrap();
    assert!(log.starts_with(b"earlier\x93NUMPY") && log.ends_with(&sums));

    let pipe = sandbox.path("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let reader = std::thread::spawn(move || fs::read(pipe).unwrap());
    sandbox.gpu(&format!("{RUN} {SMALL} --save y=pipe")).succeeds();
    assert!(reader.join().unwrap().ends_with(&sums));
}
