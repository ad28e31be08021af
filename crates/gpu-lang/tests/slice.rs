//! What slicing keeps and drops. In each source, names that start with `keep` or `drop` say which.

use gpu_lang::{Arena, Dialect, Slice, Unit, Variables};
use gpu_source::Includes;
use gpu_source::{Result, Source};
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

fn with_slice<T>(text: &str, entries: &[&str], read: impl FnOnce(&Slice<'_, '_>) -> T) -> Result<T> {
    let arena = Arena::default();
    let source = Source::new(text);
    let entries: Vec<_> = entries.iter().map(|&entry| entry.to_owned()).collect();
    Ok(read(&Unit::new(&arena, &mut Includes::new(&source), &Dialect::Portable, &entries)?.slice(Variables::Reached)?))
}

const SOURCES: &[&str] = &[
    "__device__ int f(int keep1); __device__ int f(float keep2); int f(char*) { return drop1; } __host__ int f(long) { drop2; }
     constexpr int g(int keep3) { return f(1); } __device__ void drop3() {} __global__ void drop4() {}
     __global__ void k() { g(1); }",
    "template <class T> struct S { int keep1; }; template <> struct S<int> { int keep2; }; template <class T> struct S<T*> { int keep3; };
     template <> struct S<at::Half> { int drop1; }; template struct S<drop2>;
     __global__ void k() { S<float> s; }",
    "struct A {}; struct drop1 {}; typedef A Alias;
     __device__ A operator+(A keep1, A); __device__ A operator-(const Alias& keep2); __device__ A operator*(A, drop1);
     template <class T> __device__ T operator/(T keep3, T); std::ostream& operator<<(std::ostream& drop2, A);
     __global__ void k(A a) {}",
    "struct C { C(int) : a(drop1), b{2} {} __device__ C(float keep1) : b{3} {} __device__ ~C() { keep2; } C(const C& keep3) = default;
       public: __device__ int operator()(int keep4) const; __device__ int used(); __device__ int drop2(); __device__ int* begin(int keep5);
       struct Inner { void drop3() {} int keep6; }; int a, b, keep7 = max(1, 2); };
     int C::used() { return keep8; } __device__ int C::drop2() { return 0; }
     __global__ void k(C c) { c.used(); }",
    "enum { A, keep1 = 1 << 2 }; enum class drop1 { A }; const int B = 1, keep2 = 2; int C = drop2; const std::string D = drop3;
     int host(); const int E = host(drop4); typedef float (*F)(float keep3); namespace n { constexpr int G = X<1, 2>::keep4; template <int, int> struct X; }
     namespace m = n; namespace drop5 = n; using namespace n; using namespace drop6; static_assert(B > 0, keep5); __global__ void k(F) { A + B + C + D + E + m::G; keep5; }
     const char* const keep5 = \"\";",
    "REGISTER(drop1)\nextern \"C\" { __device__ int keep1; }\nTEST(drop2, b) { x; }\n__global__ void BOUNDS(64) k() { keep1; }",
];

#[test]
fn slices_hold_what_is_reached_and_no_host_code() {
    for text in SOURCES {
        let printed = with_slice(text, &["k"], |slice| slice.print(slice.tokens.tokens())).unwrap();
        for word in text
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.starts_with("keep") || word.starts_with("drop"))
        {
            assert_eq!(printed.contains(word), word.starts_with("keep"), "{word} in {text}");
        }
    }
}

#[test]
fn parameter_names_are_read_from_any_declarator() {
    let text = "template <class T, class... Rest> __global__ void k(const T* __restrict__ a, unsigned long, Pair<int, T> b, float (*c)[4],
        int d[][2], ns::Type, const __grid_constant__ struct S e, typename T::type f = g<1, 2>(), decltype(a) h, int (*i)(int x), Rest... rest) {}";
    let names = with_slice(text, &["k<int>"], |slice| {
        Vec::from_iter(slice.entries[0].params.iter().map(|param| param.name.clone()))
    })
    .unwrap();
    assert_eq!(names, ["a", "", "b", "c", "d", "", "e", "f", "h", "i"]);
}

#[test]
fn variables_are_listed_by_qualified_name() {
    let text = "namespace a { namespace { __device__ int x = f<1, y, 2>::v, *const p; } inline namespace v1 { __constant__ const char* q[2]; } }
        __device__ const V w(1, 2); __shared__ int s; __global__ void k() { x + q + w + s; }";
    let found = with_slice(text, &["k"], |slice| {
        slice.variables.iter().map(|found| (found.name.clone(), found.read_only)).collect::<Vec<_>>()
    })
    .unwrap();
    assert_eq!(
        found,
        [("a::x", false), ("a::p", true), ("a::q", false), ("w", true)]
            .map(|(name, is_const)| (name.to_owned(), is_const))
    );
}

#[test]
fn each_entry_knows_what_it_alone_reaches() {
    let text = "__global__ void waits() { __syncthreads(); } __global__ void plain() {}";
    let reaches = with_slice(text, &["waits", "plain"], |slice| {
        let barrier = slice.tokens.tokens().iter().position(|token| token.text == "__gpu_barrier").unwrap();
        slice.entries.iter().map(|entry| entry.reaches[barrier]).collect::<Vec<_>>()
    });
    assert_eq!(reaches.unwrap(), [true, false]);
}

proptest! {
    #![proptest_config(Config { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn damaged_sources_are_sliced_or_refused(
        text in prop::sample::select(SOURCES),
        edits in prop::collection::vec((any::<prop::sample::Index>(), any::<prop::sample::Index>(), prop::sample::select(&["", "<", ">", "::", ";", "()", "{}", "operator", "template", "struct", "using", "\n#", "\"", "é"][..])), 1..12),
    ) {
        let mut words: Vec<_> = text.split(' ').collect();
        for (at, from, word) in edits {
            let (at, from) = (at.index(words.len()), from.index(words.len()));
            let is_balanced = !words[from].contains(['(', ')', '{', '}']);
            words.insert(at, if word.is_empty() && is_balanced { words[from] } else { word });
        }
        match with_slice(&words.join(" "), &["k"], |slice| slice.print(slice.tokens.tokens())) {
            Ok(printed) => prop_assert!(printed.contains("__global__")),
            Err(error) => prop_assert!(!error.to_string().is_empty()),
        }
    }
}
