//! The current values of the JVM's `-XX` flags. An unknown name or a flag of another type gives `None`.

use crate::memory::{c_string, c_string_is, follow, read};
use crate::vm_structs::VmStructs;

/// From JDK 16 a flag's type is an index into this list. Before, it is the name itself.
const TYPE_NAMES: [&str; 10] =
    ["bool", "int", "uint", "intx", "uintx", "uint64_t", "size_t", "double", "ccstr", "ccstrlist"];

pub fn bool_flag(name: &str) -> Option<bool> {
    let value = value_address(name, &["bool"])?;
    // SAFETY: the flag table says that a `bool` lives there.
    Some(unsafe { read::<u8>(value) } != 0)
}

/// A `size_t`, `uintx` or `uint64_t` flag, such as `MaxHeapSize`.
pub fn size_flag(name: &str) -> Option<u64> {
    if let Some(value) = value_address(name, &["size_t", "uintx"]) {
        // SAFETY: the flag table says that an unsigned word lives there.
        return Some(unsafe { read::<usize>(value) } as u64);
    }
    // SAFETY: the flag table says that a `uint64_t` lives there.
    Some(unsafe { read(value_address(name, &["uint64_t"])?) })
}

/// An `intx` flag, such as `ThreadStackSize`.
pub fn int_flag(name: &str) -> Option<isize> {
    // SAFETY: the flag table says that a signed word lives there.
    Some(unsafe { read(value_address(name, &["intx"])?) })
}

/// A string flag, such as `OnOutOfMemoryError`. One that is not set is empty. `name` must not be a manageable flag.
pub fn text_flag(name: &str) -> Option<String> {
    let value = value_address(name, &["ccstr", "ccstrlist"])?;
    // SAFETY: the flag table says that a pointer to a C string lives there. Only a manageable flag's is ever freed.
    let text = unsafe { follow(value).map_or(&[][..], |text| c_string(text)) };
    Some(String::from_utf8_lossy(text).into_owned())
}

/// The JVM's own arguments, wherever they came from: the command line, a file or the environment.
pub fn jvm_arguments() -> Option<Vec<String>> {
    let vm = VmStructs::get()?;
    let (array, count) =
        (vm.static_pointer("Arguments", "_jvm_args_array")?, vm.address("Arguments", "_num_jvm_args")?);
    // SAFETY: the array holds that many C strings. It is filled before any agent is loaded, and never changed.
    unsafe {
        let argument =
            |index| Some(String::from_utf8_lossy(c_string(follow(array + index * size_of::<usize>())?)).into_owned());
        (0..read::<u32>(count) as usize).map(argument).collect()
    }
}

fn value_address(name: &str, types: &[&str]) -> Option<usize> {
    let vm = VmStructs::get()?;
    let (first, stride) = (vm.static_pointer("JVMFlag", "flags")?, vm.type_size("JVMFlag")?);
    let (name_at, type_at) = (vm.offset("JVMFlag", "_name")?, vm.offset("JVMFlag", "_type")?);
    // SAFETY: the flag table is static and has `numFlags` rows, whose names are null or string literals.
    unsafe {
        let count: usize = read(vm.address("JVMFlag", "numFlags")?);
        let is_wanted = |&flag: &usize| follow(flag + name_at).is_some_and(|text| c_string_is(text, name));
        let flag = (0..count).map(|index| first + index * stride).find(is_wanted)?;
        let type_name = match vm.field_type("JVMFlag", "_type")? {
            "const char*" => c_string(follow(flag + type_at)?),
            "int" => TYPE_NAMES.get(read::<u32>(flag + type_at) as usize)?.as_bytes(),
            _ => return None,
        };
        types.iter().find(|wanted| wanted.as_bytes() == type_name)?;
        follow(flag + vm.offset("JVMFlag", "_addr")?)
    }
}
