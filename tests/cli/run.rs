use crate::{RUN_ADD, Sandbox, floats, outcome};

#[test]
fn the_report_ends_the_output() {
    let sandbox = Sandbox::new();
    sandbox.write("p.cu", "__global__ void p(int* n) { printf(\"%600d\\n\", ++*n); }");
    let result = sandbox.gpu("run p.cu p n=zeros:1 --grid 1 --block 1 --backend cpu --repeat 2 --json");
    assert_eq!(result.stdout.lines().take(3).collect::<Vec<_>>(), [1, 2, 3].map(|count| format!("{count:600}")));
    let report = result.json();
    assert_eq!(
        (&report["backend"], &report["route"], &report["cached"]),
        (&"cpu".into(), &"vector".into(), &false.into())
    );
    assert!(
        report["kernel_ms"]["min"].as_f64() <= report["kernel_ms"]["median"].as_f64()
            && report["compile_ms"].as_f64() > Some(0.0)
    );
}

#[test]
fn scalars_are_read_exactly_or_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("s.cu", "__global__ void s(unsigned char a, long long b, float c, bool d) { printf(\"%d %lld %a %d\\n\", a, b, c, d); }");
    let run = |args: &str| sandbox.gpu(&format!("run s.cu s --grid 1 --block 1 --backend cpu {args}"));
    run("d=true c=1.0000000596046447753906251 b=-9007199254740993 a=0xff")
        .prints("255 -9007199254740993 0x1.000002p+0 1");
    run("a=1e2 b=5.0 c=-inf d=0").prints("100 5 -inf 0");
    run("a=256 b=0 c=0 d=0").fails(1, "parameter `unsigned char a`: 256 is outside the range of u8, 0 to 255");
    run("a=1 b=1.5 c=0 d=0").fails(1, "`1.5` is not an integer");
    run("a=1 b=1 c=1e39 d=0").fails(1, "outside the range of f32");
    run("a=1 b=1 c=1,5 d=0").fails(1, "`1,5` is not a number");
    run("a=1 b=1 c=1 d=2").fails(1, "not true or false");
}

#[test]
fn wrong_arguments_are_named() {
    let sandbox = Sandbox::new();
    for (args, code, cause) in [
        ("x=zeros:3", 1, "no value is given for `y`, `c` of add(const float* x, float* y, float c)"),
        ("x=zeros:3 y=@x c=1 z=1", 1, "no parameter `z`"),
        ("x=zeros:3 y=@x c=1 c=2", 1, "given twice"),
        ("x=5 y=@x c=1", 1, "a pointer takes FILE.npy"),
        ("x=@y y=@x c=1", 1, "circle"),
        ("x=zeros:3 y=@x+16 c=1", 1, "past the 12 bytes"),
        ("x=zeros:9 y=@x+2 c=1", 1, "multiple of 4"),
        ("x=zeros:18446744073709551615 y=@x c=1", 1, "overflow"),
        ("x=zeros:1000000000000000 y=@x c=1", 1, "out of memory"),
        ("x=absent.npy y=@x c=1", 1, "absent.npy: No such file"),
        ("x=null y=zeros:3 c=1", 1, "kernel fault"),
        ("x=zeros:3 y=@x c=1 --save c=c.npy", 1, "not a buffer"),
        ("x=zeros:3 y=@x c=1 --save y=no/y.npy", 1, "no folder no"),
        ("x=zeros:3 y=@x c=1 --set g=g.npy", 1, "no device variable `g`"),
        ("x=zeros:3 y=@x c=1 --shared 999999", 1, "dynamic shared memory"),
        ("x=zeros:3 y=@x c=1 --device 1", 1, "no cpu device 1"),
        ("x", 2, "NAME=VALUE"),
        ("--repeat 0", 2, "--repeat"),
    ] {
        sandbox.gpu(&format!("{RUN_ADD} {args}")).fails(code, cause);
    }
    sandbox.gpu("run add.cu add --grid 1,2,3,4 --block 1").fails(2, "one to three numbers");
    sandbox.gpu("run add.cu sub --grid 1 --block 1 --backend cpu").fails(1, "the kernels are: add");
    sandbox.gpu("run absent.cu k --grid 1 --block 1").fails(1, "absent.cu: No such file");
    sandbox.gpu("run /dev/zero k --grid 1 --block 1 --backend cpu").fails(1, "limit of 16 MiB");
    sandbox.gpu("--backend quantum").fails(2, "the backends are");
}

#[test]
fn set_checks_the_variables_size_and_type() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "v.cu",
        "__constant__ float w[2]; __device__ Missing unreached; __global__ void v() { printf(\"%g\\n\", w[1]); }",
    );
    let run = || sandbox.gpu("run v.cu v --grid 1 --block 1 --backend cpu --set w=w.npy");
    sandbox.save_array("w.npy", "'<f4'", "(2,)", &floats(&[1.0, 2.5]));
    run().prints("2.5");
    sandbox.save_array("w.npy", "'<i4'", "(2,)", &[0; 8]);
    run().fails(1, "holds int32, but the kernel reads float");
    sandbox.save_array("w.npy", "'<f4'", "(1,)", &[0; 4]);
    run().fails(1, "holds 4 bytes, but the variable has 8");
}

#[test]
fn odd_paths_and_encodings_work_and_errors_keep_the_path() {
    let sandbox = Sandbox::new();
    let name = "-o a \"b\" `c` ü??(.cu";
    let run = || outcome(sandbox.command("run --grid 1 --block 1 --backend cpu").arg(sandbox.path(name)).arg("k"));
    sandbox.write("héad er.h", b"// Gr\xf6\xdfe\r\n#define V 42\r\n");
    let text = "#include \"héad er.h\"\r\n__global__ void k() { printf(\"%d %s\\n\", V, __FILE__); }\r\n";
    let utf16: Vec<u8> = format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [format!("\u{feff}{text}").into_bytes(), utf16] {
        sandbox.write(name, bytes);
        run().prints(&format!("42 {}", sandbox.path(name).display()));
    }
    sandbox.write(name, text.replace("V,", "W,"));
    run().fails(1, &format!("{}:2: error:", sandbox.path(name).display()));
}

#[test]
fn emit_lists_and_prints_stages() {
    let sandbox = Sandbox::new();
    sandbox.write("two.cu", "namespace n { template <class T> __global__ void a(T* p) { __syncthreads(); } }\n#ifdef B\n__global__ void b() {}\n#endif");
    assert_eq!(sandbox.gpu("emit two.cu -D B").succeeds().stdout, "n::a<class T>(T* p)\nb()\n");
    sandbox.gpu("emit two.cu n::a<short> --to signature").prints("(short* p)");
    sandbox.gpu("emit two.cu n::a<int> --to cpp --block 32").prints("0, {32, 1, 1},");
    let by_shim = |arguments: &str| outcome(sandbox.command(arguments).env("GPU_CPU_ROUTE", "shim"));
    by_shim("emit two.cu n::a<int> --to cpp").prints("__GPU_FIBERS(false, n::a<int>)");
    assert!(!by_shim("emit add.cu add --to cpp").prints("__GPU_LOOPED(add)").stdout.contains("run_fibers"));
    sandbox.gpu("emit add.cu add").fails(2, "--to");
}

#[test]
fn a_route_is_named_explained_and_forced() {
    let sandbox = Sandbox::new();
    sandbox.write("r.cu", "__device__ int f(int n) { return n < 2 ? n : f(n - 1) + f(n - 2); }\n__global__ void k(int* x) { *x = f(*x); }");
    let run = "run r.cu k x=zeros:1 --grid 1 --block 1 --backend cpu";
    let said = sandbox.gpu(&format!("{run} --explain")).succeeds().stderr;
    assert!(said.contains("shim route") && said.contains("r.cu:1") && said.contains("recursion"), "{said}");
    outcome(sandbox.command(run).env("GPU_CPU_ROUTE", "vector")).fails(1, "recursion");
    outcome(sandbox.command(run).env("GPU_CPU_ROUTE", "fast")).fails(1, "must be `vector` or `shim`");
}

#[test]
fn the_standard_and_pre_includes_are_spelt_as_for_nvcc() {
    let sandbox = Sandbox::new();
    sandbox.write("src/k.cu", "__global__ void k(int* y) { printf(\"%ld %d\\n\", __cplusplus, A + B); }");
    sandbox.write("a.h", "#define A 1");
    sandbox.write("src/a.h", "#define A 5");
    sandbox.write("more/b.h", "#define B (10 * A)");
    let run = |rest: &str| sandbox.gpu(&format!("check src/k.cu k y=zeros:1 --grid 1 --block 1 -Imore {rest}"));
    run("-std=c++11 -std c++20 -include a.h -include=b.h").prints("202002 11");
    run("--std=c++14 --pre-include a.h,b.h").prints("201402 11");
    run("-include a.h,b.h --save y=a.h").fails(1, "would destroy a header");
    run("-include absent.h").fails(1, "cannot include `absent.h`");
    run("-std=c++98").fails(2, "c++11, c++14, c++17, c++20");
}

#[test]
fn files_become_textures_and_surfaces() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        r#"texture<float, 1> old;
        __global__ void ramp(float* x) { x[threadIdx.x] = 4 * threadIdx.x; }
        __global__ void blend(cudaTextureObject_t from, cudaSurfaceObject_t to) {
            surf1Dwrite(tex1D<float>(from, 1.0f) + tex1D(old, 9.0f), to, 0);
        }
        __global__ void show(float* x) { printf("%g %g\n", x[0], x[1]); }"#,
    );
    let run = |rest: &str| sandbox.gpu(&format!("run k.cu {rest} --grid 1 --backend cpu"));
    run("ramp x=zeros:3 --block 3 --save x=x.npy").succeeds();
    run("blend from=texture,linear:x.npy to=surface:x.npy --set old=texture:x.npy --block 1 --save to=y.npy")
        .succeeds();
    run("show x=y.npy --block 1").prints("10 4");
    run("blend from=texture,cubic:x.npy to=surface:x.npy --block 1").fails(1, "`cubic` is not an option");
    run("blend from=x.npy to=surface:x.npy --block 1").fails(1, "from");
}

#[test]
fn a_linked_file_is_found_and_protected() {
    let sandbox = Sandbox::new();
    sandbox.write("src/k.cu", "__device__ int f(); __global__ void k(int* y) { printf(\"%d\\n\", f()); }");
    sandbox.write("f.cu", "__device__ int f() { return 42; }");
    let run = |rest: &str| sandbox.gpu(&format!("check src/k.cu k y=zeros:1 --grid 1 --block 1 {rest}"));
    run("--link f.cu").prints("42");
    run("--link f.cu --save y=f.cu").fails(1, "would destroy");
}

#[test]
fn a_checked_kernel_prints_only_what_its_format_names() {
    let sandbox = Sandbox::new();
    let run = |call: &str| {
        sandbox.write("k.cu", format!("__global__ void k(int n) {{ {call}; }}"));
        sandbox.gpu("run k.cu k n=7 --grid 1 --block 1 --backend cpu --checked")
    };
    run(r#"printf("\"%3d\" %s %.1f %lld%%\n", n, "??/", n / 2.0f, -1ll)"#).prints("\"  7\" ??/ 3.5 -1%");
    for call in [r#"printf("%d %d", n)"#, r#"printf("%s", n)"#, r#"printf("%n", &n)"#, r#"printf("%2$s", n, n)"#] {
        run(call).fails(1, "cannot call printf unless");
    }
}

#[test]
fn the_fastest_of_several_tries_is_run_and_remembered() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.cu",
        "__global__ void k(int* x) { x[threadIdx.x] += STEP; if (!threadIdx.x && x[0] > 5) printf(\"twice\"); }",
    );
    let line = "run k.cu k x=[1,2] --grid 1 --block 2 --backend cpu --json --try -DSTEP=4 --try -DSTEP=(";
    let first = sandbox.gpu(line);
    assert!(first.stdout.starts_with('{') && first.stdout.contains(r#""tuned":"-DSTEP=4""#), "{}", first.stderr);
    assert!(first.stderr.contains("-DSTEP=(: passed over") && first.stderr.contains("\nfastest: -DSTEP=4"));
    assert!(sandbox.gpu(line).stderr.starts_with("cached as the fastest: -DSTEP=4"));
    assert!(sandbox.gpu(&format!("{line} --try -DSTEP=3")).stderr.contains("candidates 0 and 2 disagree on `x`"));
    assert_eq!(sandbox.gpu(&format!("{line} --try -O3")).code, Some(2));
}
