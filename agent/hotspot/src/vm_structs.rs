//! The tables in which libjvm describes its own C++ types to debuggers.

use std::ffi::CString;
use std::sync::OnceLock;

use foldhash::{HashMap, HashMapExt};

use crate::memory::{c_string, follow, read};

type Name = &'static [u8];

#[derive(Clone, Copy)]
enum Place {
    Offset(usize),
    Static(usize),
}

struct Field {
    place: Place,
    /// The address of the name of the field's C++ type, where the JVM gives one.
    type_name: Option<usize>,
}

/// Offsets, static addresses, type sizes and constants, under their C++ names.
pub struct VmStructs {
    fields: HashMap<(Name, Name), Field>,
    type_sizes: HashMap<Name, usize>,
    constants: HashMap<Name, i64>,
}

impl VmStructs {
    /// `None` when the process holds no HotSpot. The first call allocates and takes the dynamic loader's lock.
    pub fn get() -> Option<&'static Self> {
        static TABLES: OnceLock<Option<VmStructs>> = OnceLock::new();
        TABLES.get_or_init(|| Self::load(&Library)).as_ref()
    }

    /// The offset of an instance field, as in `offset("JavaThread", "_anchor")`.
    pub fn offset(&self, owner: &str, field: &str) -> Option<usize> {
        match self.field(owner, field)?.place {
            Place::Offset(offset) => Some(offset),
            Place::Static(_) => None,
        }
    }

    /// The address of a static field, as in `address("CodeCache", "_heaps")`.
    pub fn address(&self, owner: &str, field: &str) -> Option<usize> {
        match self.field(owner, field)?.place {
            Place::Static(address) => Some(address),
            Place::Offset(_) => None,
        }
    }

    /// The C++ type of a field, such as `const char*`.
    pub fn field_type(&self, owner: &str, field: &str) -> Option<&'static str> {
        // SAFETY: the name is a string literal of libjvm, which is never unloaded.
        str::from_utf8(unsafe { c_string(self.field(owner, field)?.type_name?) }).ok()
    }

    pub fn type_size(&self, name: &str) -> Option<usize> {
        self.type_sizes.get(name.as_bytes()).copied()
    }

    /// An `int` or `long` constant, as in `constant("_thread_in_native")`.
    pub fn constant(&self, name: &str) -> Option<i64> {
        self.constants.get(name.as_bytes()).copied()
    }

    /// The JDK's feature release, such as 17.
    pub fn feature_version(&self) -> Option<u32> {
        // SAFETY: the tables give the address of this static `int`.
        Some(unsafe { read(self.address("Abstract_VM_Version", "_vm_major_version")?) })
    }

    /// What a static pointer field points to now; `None` also while it is null.
    pub(crate) fn static_pointer(&self, owner: &str, field: &str) -> Option<usize> {
        let is_pointer = |name: &str| name.ends_with('*') || name == "address";
        self.field_type(owner, field).filter(|name| is_pointer(name))?;
        // SAFETY: the tables give the address of this static, and say that it is a pointer.
        unsafe { follow(self.address(owner, field)?) }
    }

    fn field<'a>(&'a self, owner: &'a str, field: &'a str) -> Option<&'a Field> {
        let fields: &HashMap<(&[u8], &[u8]), Field> = &self.fields;
        fields.get(&(owner.as_bytes(), field.as_bytes()))
    }

    fn load(jvm: &Library) -> Option<Self> {
        Some(Self { fields: load_fields(jvm)?, type_sizes: load_type_sizes(jvm)?, constants: load_constants(jvm)? })
    }
}

fn load_fields(jvm: &Library) -> Option<HashMap<(Name, Name), Field>> {
    let [name, type_name, is_static, offset, address] =
        ["FieldName", "TypeString", "IsStatic", "Offset", "Address"].map(|column| jvm.column("Struct", column));
    let (name, type_name, is_static, offset, address) = (name?, type_name?, is_static?, offset?, address?);
    let rows = jvm.rows("Struct", "TypeName")?;
    let mut fields = HashMap::with_capacity(rows.len());
    for (owner, row) in rows {
        // SAFETY: libjvm gives the row and the offsets of its columns, whose types are part of that interface.
        unsafe {
            let place = match read::<i32>(row + is_static) {
                0 => Place::Offset(read::<u64>(row + offset) as usize),
                _ => Place::Static(read(row + address)),
            };
            fields.insert((owner, c_string(follow(row + name)?)), Field { place, type_name: follow(row + type_name) });
        }
    }
    Some(fields)
}

fn load_type_sizes(jvm: &Library) -> Option<HashMap<Name, usize>> {
    let size = jvm.column("Type", "Size")?;
    // SAFETY: the size column of a type's row is a `uint64_t`.
    let entry = |(name, row): (Name, usize)| (name, unsafe { read::<u64>(row + size) } as usize);
    Some(jvm.rows("Type", "TypeName")?.into_iter().map(entry).collect())
}

fn load_constants(jvm: &Library) -> Option<HashMap<Name, i64>> {
    let (int_value, long_value) = (jvm.column("IntConstant", "Value")?, jvm.column("LongConstant", "Value")?);
    // SAFETY: the value column of this table is an `int32_t`.
    let int = |(name, row): (Name, usize)| (name, i64::from(unsafe { read::<i32>(row + int_value) }));
    // SAFETY: the value column of this table is a `uint64_t`.
    let long = |(name, row): (Name, usize)| (name, unsafe { read::<i64>(row + long_value) });
    let (ints, longs) = (jvm.rows("IntConstant", "Name")?, jvm.rows("LongConstant", "Name")?);
    Some(ints.into_iter().map(int).chain(longs.into_iter().map(long)).collect())
}

/// libjvm's exported variables.
struct Library;

impl Library {
    /// The value of one of the `gHotSpotVM…` variables.
    fn variable(&self, suffix: &str) -> Option<usize> {
        let name = CString::new(format!("gHotSpotVM{suffix}")).ok()?;
        let address = crate::os::jvm_symbol(&name);
        // SAFETY: all of these variables are pointers or 64-bit integers with small values.
        (!address.is_null()).then(|| unsafe { read(address.expose_provenance()) })
    }

    fn column(&self, table: &str, column: &str) -> Option<usize> {
        self.variable(&format!("{table}Entry{column}Offset"))
    }

    /// Each row's name and address.
    fn rows(&self, table: &str, name_column: &str) -> Option<Vec<(Name, usize)>> {
        let first = self.variable(&format!("{table}s")).filter(|&address| address != 0)?;
        let stride = self.variable(&format!("{table}EntryArrayStride")).filter(|&bytes| bytes != 0)?;
        let name = self.column(table, name_column)?;
        // SAFETY: a table ends with a row whose name is null, and the names are string literals of libjvm.
        let named = |row| unsafe { Some((c_string(follow(row + name)?), row)) };
        Some((first..).step_by(stride).map_while(named).collect())
    }
}

#[cfg(test)]
mod tests {
    use crate::{PerfCounter, VmStructs, flags, heap};

    #[test]
    fn a_process_without_a_jvm_has_no_answers() {
        assert!(VmStructs::get().is_none());
        assert!(PerfCounter::find("sun.gc.collector.0.invocations").is_none());
        assert_eq!(flags::size_flag("MaxHeapSize"), None);
        assert_eq!(heap::reserved_range(), None);
    }
}
