//! Compiled methods, and the Java methods that are inlined at a call site in one.

use std::ops::Range;
use std::sync::atomic::{Ordering::Acquire, fence};

use super::fallback::Fallback;
use super::stack::Stack;
use super::stream::Encoding;
use crate::exports::{Exports, Unsupported};
use crate::memory::{IntField, follow, read, slice};
use crate::probe::is_readable;
use crate::quirks::Quirks;

/// A compiled method of which the calling thread has a frame, which keeps it alive.
#[derive(Clone, Copy)]
pub struct NMethod(usize);

/// How an nmethod records where one of its parts begins or ends.
#[derive(Clone, Copy)]
struct Bound {
    /// A field that points to the block with the part in it; without one, that is the nmethod itself.
    pointer: Option<usize>,
    /// An `int` field with the distance into that block.
    distance: Option<usize>,
}

impl Bound {
    #[inline(always)]
    fn of(self, NMethod(code): NMethod) -> usize {
        // SAFETY: the nmethod is alive, and the JVM gave the offsets of these fields.
        unsafe {
            let block = self.pointer.map_or(code, |field| read(code + field));
            block.wrapping_add_signed(self.distance.map_or(0, |field| read::<i32>(code + field) as isize))
        }
    }
}

struct Parts {
    instructions: Bound,
    deopt_handlers: [Bound; 2],
    call_sites: Range<Bound>,
    scopes: Range<Bound>,
    methods: Range<Bound>,
    /// A field with the bytes at the start of `methods` that hold something else.
    before_methods: Option<IntField>,
}

impl Parts {
    /// Up to JDK 22 all parts follow the nmethod in the code cache.
    fn inline(exports: Exports) -> Result<Self, Unsupported> {
        let pointer = |name| Ok(Bound { pointer: Some(exports.offset(&[name])?), distance: None });
        let distance = |name| Ok(Bound { pointer: None, distance: Some(exports.offset(&[name])?) });
        let (scopes, call_sites) =
            (pointer("CompiledMethod::_scopes_data_begin")?, distance("nmethod::_scopes_pcs_offset")?);
        Ok(Self {
            instructions: pointer("CodeBlob::_code_begin")?,
            deopt_handlers: [
                pointer("CompiledMethod::_deopt_handler_begin")?,
                pointer("CompiledMethod::_deopt_mh_handler_begin")?,
            ],
            call_sites: call_sites..distance("nmethod::_dependencies_offset")?,
            scopes: scopes..call_sites,
            methods: distance("nmethod::_metadata_offset")?..scopes,
            before_methods: None,
        })
    }

    /// From JDK 23 the debug information lies in the C heap, and from 25 the list of methods does too.
    fn detached(exports: Exports) -> Result<Self, Unsupported> {
        let bound = |pointer, name| Ok(Bound { pointer, distance: Some(exports.offset(&[name])?) });
        let immutable = Some(exports.offset(&["nmethod::_immutable_data"])?);
        let scopes = bound(immutable, "nmethod::_scopes_data_offset")?;
        let (methods, before_methods) = match exports.int_field(&["nmethod::_metadata_offset"]) {
            Ok(skip) => (bound(None, "CodeBlob::_data_offset")?..bound(None, "CodeBlob::_size")?, Some(skip)),
            Err(_) => {
                let mutable = Some(exports.offset(&["CodeBlob::_mutable_data"])?);
                (bound(mutable, "CodeBlob::_relocation_size")?..bound(mutable, "CodeBlob::_mutable_data_size")?, None)
            }
        };
        Ok(Self {
            instructions: bound(None, "CodeBlob::_code_offset")?,
            // Releases after 25 have only one.
            deopt_handlers: match bound(None, "nmethod::_deopt_handler_entry_offset") {
                Ok(only) => [only; 2],
                Err(_) => {
                    [bound(None, "nmethod::_deopt_handler_offset")?, bound(None, "nmethod::_deopt_mh_handler_offset")?]
                }
            },
            call_sites: bound(immutable, "nmethod::_scopes_pcs_offset")?..scopes,
            scopes: scopes..bound(immutable, "nmethod::_immutable_data_size")?,
            methods,
            before_methods,
        })
    }
}

pub struct NMethods {
    header_bytes_field: IntField,
    header_bytes: u32,
    compile_id: usize,
    method: usize,
    original_pc: usize,
    parts: Parts,
    /// The size of a `PcDesc` and the places of two of its fields, all in `int`s.
    site_ints: usize,
    site_pc: usize,
    site_scope: usize,
    encoding: Encoding,
    is_known: bool,
}

impl NMethods {
    pub fn new(exports: Exports) -> Result<Self, Unsupported> {
        let is_detached = exports.offset(&["nmethod::_immutable_data"]).is_ok();
        Ok(Self {
            header_bytes_field: exports.int_field(&["CodeBlob::_header_size"])?,
            header_bytes: exports.type_size("nmethod")? as u32,
            compile_id: exports.offset(&["nmethod::_compile_id"])?,
            method: exports.offset(&["nmethod::_method", "CompiledMethod::_method"])?,
            original_pc: exports.offset(&["nmethod::_orig_pc_offset"])?,
            parts: if is_detached { Parts::detached(exports)? } else { Parts::inline(exports)? },
            site_ints: exports.type_size("PcDesc")? / size_of::<i32>(),
            site_pc: exports.offset(&["PcDesc::_pc_offset"])? / size_of::<i32>(),
            site_scope: exports.offset(&["PcDesc::_scope_decode_offset"])? / size_of::<i32>(),
            encoding: Encoding::new(Quirks::get().has_biased_streams),
            is_known: Quirks::get().is_known,
        })
    }

    /// `None` for a stub.
    ///
    /// # Safety
    /// `blob` must be a `CodeBlob` of which the calling thread has a frame for as long as it uses the result.
    #[inline(always)]
    pub unsafe fn at(&self, blob: usize) -> Option<NMethod> {
        // SAFETY: the caller's promise.
        (unsafe { self.header_bytes_field.read(blob) } == self.header_bytes).then_some(NMethod(blob))
    }

    /// Never used twice in one JVM, unlike an nmethod's address.
    #[inline(always)]
    pub fn compile_id(&self, NMethod(code): NMethod) -> u32 {
        // SAFETY: the nmethod is alive.
        unsafe { read(code + self.compile_id) }
    }

    /// The address of the outermost `Method`.
    pub fn method(&self, NMethod(code): NMethod) -> Option<usize> {
        // SAFETY: the nmethod is alive.
        unsafe { follow(code + self.method) }
    }

    /// Where the frame at `sp` made its call, given that the call will return to `pc`.
    ///
    /// Deoptimisation redirects the return to a handler, maybe at this very moment. It saves the old address in the
    /// frame first, but with no barrier. So on arm64 an older word can show for an instant, which `scopes` refuses unless
    /// it is a call site of this very code.
    #[inline(always)]
    pub fn call_site(&self, code: NMethod, stack: &Stack, sp: usize, pc: usize) -> Result<usize, Fallback> {
        if self.parts.deopt_handlers.iter().all(|handler| handler.of(code) != pc) {
            return Ok(pc);
        }
        fence(Acquire);
        // SAFETY: the nmethod is alive.
        stack.word(sp.wrapping_add_signed(unsafe { read::<i32>(code.0 + self.original_pc) } as isize))
    }

    /// Shows `visit` the address of each `Method` that is active at a call site, and its bci, innermost first.
    pub fn scopes(&self, code: NMethod, pc: usize, mut visit: impl FnMut(usize, u32) -> Option<()>) -> Option<()> {
        let Parts { call_sites, scopes, methods, before_methods, instructions, .. } = &self.parts;
        let part = |bounds: &Range<Bound>, skipped: usize, alignment: usize| {
            let range = bounds.start.of(code).wrapping_add(skipped)..bounds.end.of(code);
            let is_sound = !range.is_empty() && range.start.is_multiple_of(alignment);
            (is_sound && (self.is_known || is_readable(range.clone()))).then_some(range)
        };
        // SAFETY: the nmethod is alive, and these parts of it are arrays that do not change once it runs.
        let (call_sites, scopes, methods) = unsafe {
            let skipped = before_methods.map_or(0, |field| field.read(code.0) as usize);
            (
                slice::<i32>(part(call_sites, 0, align_of::<i32>())?),
                slice::<u8>(part(scopes, 0, 1)?),
                slice::<usize>(part(methods, skipped, align_of::<usize>())?),
            )
        };

        let pc_offset = i32::try_from(pc.checked_sub(instructions.of(code))?).ok()?;
        let mut position = self.scope_position(call_sites, pc_offset).filter(|&position| position != 0)?;
        while position != 0 {
            let mut scope = self.encoding.stream(scopes.get(position..)?);
            let (caller, method_number, bci_plus_one) = (scope.unsigned()?, scope.unsigned()?, scope.unsigned()?);
            // The entry of a synchronised method has the index -1, which stack traces show as 0.
            visit(*methods.get(method_number.checked_sub(1)? as usize)?, bci_plus_one.saturating_sub(1))?;
            // Callers are written before their callees, so this ends.
            position = Some(caller as usize).filter(|&caller| caller < position)?;
        }
        Some(())
    }

    /// A binary search: call sites are sorted by address.
    fn scope_position(&self, call_sites: &[i32], pc_offset: i32) -> Option<usize> {
        let (mut low, mut high) = (0, call_sites.len() / self.site_ints);
        while low < high {
            let middle = low.midpoint(high);
            let site = &call_sites[middle * self.site_ints..];
            match site[self.site_pc].cmp(&pc_offset) {
                std::cmp::Ordering::Less => low = middle + 1,
                std::cmp::Ordering::Greater => high = middle,
                std::cmp::Ordering::Equal => return usize::try_from(site[self.site_scope]).ok(),
            }
        }
        None
    }
}
