//! Splits nvcc's command line into options and files.

use gpu_core::{Error, Result};

/// What follows an option's name.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Nothing,
    /// A value, after `=` or as the next argument. That of a one-letter option may also follow at once.
    Value,
}

/// Each option's short name and long name. Either may have one dash or two.
const OPTIONS: &[(Takes, &str)] = &[
    (
        Takes::Nothing,
        "c:compile dc:device-c dw:device-w dlink:device-link link:link lib:lib shared:shared E:preprocess \
         M:generate-dependencies MM:generate-nonsystem-dependencies MD:generate-dependencies-with-compile \
         MMD:generate-nonsystem-dependencies-with-compile MP:generate-dependency-targets g:debug pg:profile \
         w:disable-warnings use_fast_math:use_fast_math v:verbose V:version h:help toolkit:toolkit \
         fatbin:fatbin cubin:cubin cuda:cuda \
         forward-unknown-to-host-compiler:forward-unknown-opts",
    ),
    (
        Takes::Value,
        "o:output-file I:include-path isystem:system-include D:define-macro U:undefine-macro include:pre-include \
         L:library-path l:library O:optimize std:std x:x ccbin:compiler-bindir Xcompiler:compiler-options \
         Xlinker:linker-options rdc:relocatable-device-code MF:dependency-output MT:dependency-target-name \
         optf:options-file m:machine seal:seal fmad:fmad ftz:ftz",
    ),
];

/// Those that change nothing in what a correct program computes. Division and roots are exact even if they need not be.
const IGNORED: &[(Takes, &str)] = &[
    (
        Takes::Nothing,
        "G:device-debug lineinfo:generate-line-info expt-relaxed-constexpr:expt-relaxed-constexpr \
         extended-lambda:expt-extended-lambda Wno-deprecated-gpu-targets:Wno-deprecated-declarations \
         Wreorder:Wdefault-stream-launch Wext-lambda-captures-this:Wmissing-launch-bounds res-usage:resource-usage \
         restrict:restrict keep:keep save-temps:save-temps src-in-ptx:source-in-ptx dlto:dlink-time-opt \
         extra-device-vectorization:extra-device-vectorization allow-unsupported-compiler:no-compress \
         forward-unknown-to-host-linker:forward-unknown-to-host-linker err-no:display-error-number \
         default-device:device-as-default-execution-space",
    ),
    (
        Takes::Value,
        "arch:gpu-architecture code:gpu-code gencode:generate-code Xptxas:ptxas-options Xcudafe:Xfatbin \
         Xnvlink:nvlink-options Xcicc:Xarchive maxrregcount:maxrregcount t:threads cudart:cudadevrt \
         default-stream:default-stream Werror:Werror diag-suppress:diag-warn diag-error:diag-error \
         keep-dir:keep-dir prec-div:prec-sqrt dopt:split-compile static-global-template-stub:compress-mode",
    ),
];

/// One thing on the command line.
#[derive(Debug, PartialEq)]
pub(super) enum Word {
    File(String),
    /// Its short name, and its value or nothing.
    Option(&'static str, String),
    Unknown(String),
}

fn find(table: &[(Takes, &'static str)], name: &str) -> Option<(&'static str, Takes)> {
    let mut all = table.iter().flat_map(|&(takes, names)| names.split_whitespace().map(move |names| (names, takes)));
    all.find_map(|(names, takes)| {
        let (short, long) = names.split_once(':')?;
        (name == short || name == long).then_some((short, takes))
    })
}

pub(super) fn words(arguments: &[String]) -> Result<Vec<Word>> {
    let mut words = Vec::new();
    let mut arguments = arguments.iter();
    while let Some(argument) = arguments.next() {
        let Some(option) = argument.strip_prefix("--").or(argument.strip_prefix('-')) else {
            words.push(Word::File(argument.clone()));
            continue;
        };
        let (name, value) = option.split_once('=').map_or((option, None), |(name, value)| (name, Some(value)));
        let Some((short, takes)) = find(OPTIONS, name).or(find(IGNORED, name)) else {
            words.push(joined(argument).unwrap_or(Word::Unknown(argument.clone())));
            continue;
        };
        let missing = || Error::InvalidInput(format!("the option {argument} needs a value"));
        let value = match (takes, value) {
            (Takes::Nothing, _) => "",
            (Takes::Value, Some(value)) => value,
            (Takes::Value, None) => arguments.next().ok_or_else(missing)?,
        };
        words.extend(find(OPTIONS, name).map(|_| Word::Option(short, value.to_owned())));
    }
    Ok(words)
}

/// A one-letter option with its value, as in `-O3`.
fn joined(argument: &str) -> Option<Word> {
    let (letter, value) = argument.strip_prefix('-')?.split_at_checked(1)?;
    let short = ["I", "D", "U", "L", "l", "O"].into_iter().find(|&short| short == letter);
    Some(Word::Option(short.or((argument == "-m64").then_some("m"))?, value.to_owned()))
}

/// The items of a list, which are separated by commas that are neither escaped nor quoted.
pub(super) fn items(list: &str) -> Vec<String> {
    let mut items = vec![String::new()];
    let mut is_quoted = false;
    let mut characters = list.chars().peekable();
    while let Some(character) = characters.next() {
        is_quoted ^= character == '"';
        if character == ',' && !is_quoted {
            items.push(String::new());
        } else if let Some(item) = items.last_mut() {
            item.push(characters.next_if(|&next| character == '\\' && next == ',').unwrap_or(character));
        }
    }
    items.retain(|item| !item.is_empty());
    items
}
