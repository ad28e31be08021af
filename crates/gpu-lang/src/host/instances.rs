//! Finds which instances of kernels the host's compiler made, from the names that it left in an object file.

/// What a stub's name has before the kernel's number and its template arguments.
const MARK: &str = "__gpu_cc::instance<";
/// What GCC and Clang write for an anonymous namespace. A source names what is in one without it.
const ANONYMOUS: [&str; 2] = ["{anonymous}::", "(anonymous namespace)::"];

/// A kernel's name, apart from the arguments of an instance.
#[derive(Debug, Clone)]
pub struct KernelName {
    pub(super) path: String,
    /// Those of an explicit specialisation, with their brackets.
    pub(super) fixed_arguments: String,
    pub(super) is_template: bool,
    /// Present if it is overloaded.
    pub(super) params: Option<String>,
}

/// A kernel that a program may launch.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct Instance {
    /// The entry that compiles it.
    pub entry: String,
    /// What its stub tells the runtime that it is.
    pub spelling: String,
}

/// The instances of `kernels` in the object file of their [`HostCode`](super::HostCode).
pub fn find_instances(object: &[u8], kernels: &[KernelName]) -> Vec<Instance> {
    let strings = object.split(|&byte| byte == 0).filter(|string| string.ends_with(b"]"));
    let mut instances =
        Vec::from_iter(strings.filter_map(|string| instance(&String::from_utf8_lossy(string), kernels)));
    instances.sort();
    instances.dedup();
    instances
}

fn instance(string: &str, kernels: &[KernelName]) -> Option<Instance> {
    let spelling = &string[string.find(MARK).filter(|_| string.contains("__gpu_cc_spelling()"))?..];
    let arguments = split_arguments(&spelling[MARK.len()..]);
    let (number, arguments) = arguments.split_first()?;
    let kernel = kernels.get(number.parse::<usize>().ok()?)?;
    let mut entry = format!("{}{}", kernel.path, kernel.fixed_arguments);
    if kernel.is_template {
        entry += &format!("<{} >", Vec::from_iter(arguments.iter().map(|argument| unwrapped(argument))).join(", "));
    }
    entry.extend(kernel.params.iter().map(|params| format!("({params})")));
    let entry = ANONYMOUS.iter().fold(entry, |entry, anonymous| entry.replace(anonymous, ""));
    Some(Instance { entry, spelling: spelling.to_owned() })
}

/// What the stub passed off as a type.
fn unwrapped(argument: &str) -> &str {
    let inside = ["__gpu_cc::value<", "__gpu_cc::pattern<"].iter().find_map(|wrapper| argument.strip_prefix(wrapper));
    inside.and_then(|inside| split_arguments(inside).pop()).unwrap_or(argument)
}

/// The template arguments that `text` starts with, up to their closing bracket.
fn split_arguments(text: &str) -> Vec<&str> {
    let mut arguments = Vec::new();
    let mut depth = 0;
    let mut start = 0;
    let mut characters = text.char_indices();
    while let Some((at, character)) = characters.next() {
        match character {
            // A character may be a bracket or a comma.
            '\'' => _ = characters.by_ref().skip(1).find(|(_, next)| *next == '\''),
            '<' | '(' | '[' | '{' => depth += 1,
            '>' | ')' | ']' | '}' if depth > 0 => depth -= 1,
            ',' | '>' if depth == 0 => {
                arguments.push(text[start..at].trim());
                start = at + 1;
                if character == '>' {
                    break;
                }
            }
            _ => {}
        }
    }
    arguments
}
