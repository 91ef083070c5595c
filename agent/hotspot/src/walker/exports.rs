//! Look-ups in the JVM's tables that say what is missing.

use super::Unsupported;
use crate::VmStructs;
use crate::memory::IntField;

/// The releases whose frames and encodings the walker has been tested on.
const KNOWN_RELEASES: [u32; 4] = [11, 17, 21, 25];

/// Each look-up takes the names that a thing has had, as `Type::field`, and uses the first that exists.
#[derive(Clone, Copy)]
pub struct Exports {
    vm: &'static VmStructs,
    pub release: u32,
}

impl Exports {
    pub fn get() -> Result<Self, Unsupported> {
        if !cfg!(all(target_os = "linux", target_arch = "x86_64")) {
            return Err(Unsupported::Platform);
        }
        let vm = VmStructs::get().ok_or(Unsupported::NotHotSpot)?;
        match vm.feature_version().ok_or(Unsupported::NotHotSpot)? {
            release if KNOWN_RELEASES.contains(&release) => Ok(Self { vm, release }),
            release => Err(Unsupported::Release(release)),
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
