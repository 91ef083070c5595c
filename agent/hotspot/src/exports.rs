//! Look-ups in the JVM's tables that say what is missing.

use crate::arch;
use crate::memory::IntField;
use crate::quirks::{OLDEST_RELEASE, Quirks};
use crate::vm_structs::VmStructs;

/// Why something that reads HotSpot's own data is not in use.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
pub enum Unsupported {
    #[error("heapmon knows the JVM's insides only on Linux with glibc, on x86-64 and arm64")]
    Platform,
    #[error("the JVM is not HotSpot")]
    NotHotSpot,
    #[error("heapmon does not know the insides of JDK {0}")]
    Release(u32),
    #[error("the JVM does not export {0}")]
    Missing(String),
    #[error("{0} was not where it should be")]
    Unproved(&'static str),
}

/// Each look-up takes the names that a thing has had, as `Type::field`, and uses the first that exists.
///
/// The release may be newer than heapmon. What the tables leave out needs `Quirks::is_known`, or a proof.
#[derive(Clone, Copy)]
pub struct Exports {
    vm: &'static VmStructs,
}

impl Exports {
    pub fn get() -> Result<Self, Unsupported> {
        let quirks = Quirks::get();
        match VmStructs::get() {
            _ if !(crate::os::IS_SUPPORTED && arch::IS_SUPPORTED) => Err(Unsupported::Platform),
            None => Err(Unsupported::NotHotSpot),
            Some(vm) if quirks.release >= OLDEST_RELEASE => Ok(Self { vm }),
            Some(_) => Err(Unsupported::Release(quirks.release)),
        }
    }

    pub fn offset(self, names: &[&str]) -> Result<usize, Unsupported> {
        first_field(names, |owner, field| self.vm.offset(owner, field))
    }

    pub fn int_field(self, names: &[&str]) -> Result<IntField, Unsupported> {
        first_field(names, |owner, field| {
            IntField::new(self.vm.offset(owner, field)?, self.vm.type_size(self.vm.field_type(owner, field)?)?)
        })
    }

    pub fn address(self, names: &[&str]) -> Result<usize, Unsupported> {
        first_field(names, |owner, field| self.vm.address(owner, field))
    }

    pub fn constant(self, names: &[&str]) -> Result<i64, Unsupported> {
        first(names, |name| self.vm.constant(name))
    }

    pub fn is_pointer(self, name: &str) -> Result<bool, Unsupported> {
        first_field(&[name], |owner, field| Some(self.vm.field_type(owner, field)?.ends_with('*')))
    }

    pub fn type_size(self, name: &str) -> Result<usize, Unsupported> {
        first(&[name], |name| self.vm.type_size(name))
    }
}

fn first<T>(names: &[&str], find: impl Fn(&str) -> Option<T>) -> Result<T, Unsupported> {
    names.iter().find_map(|name| find(name)).ok_or_else(|| Unsupported::Missing(names.join(" or ")))
}

fn first_field<T>(names: &[&str], find: impl Fn(&str, &str) -> Option<T>) -> Result<T, Unsupported> {
    first(names, |name| name.rsplit_once("::").and_then(|(owner, field)| find(owner, field)))
}
