//! The files that a process has mapped, by what is resident of each.

use heapmon_model::native::{MappedFile, RssBreakdown, Unit};

use super::table::{Align, Colour, Table};

const MOST_RESIDENT: usize = 6;
const LEAST_MAPPED_BYTES: u64 = 1 << 20;
const LARGEST: usize = 4;

/// The most resident, and then the program's largest mappings, however little of them is.
pub fn shown_files(ledger: &RssBreakdown, with_runtime: bool) -> Vec<&MappedFile> {
    let mut files: Vec<_> = ledger.files.iter().filter(|file| with_runtime || !file.is_runtime).collect();
    files.retain(|file| file.mapped_bytes >= LEAST_MAPPED_BYTES);
    let mut rest = files.split_off(MOST_RESIDENT.min(files.len()));
    rest.retain(|file| !file.is_runtime);
    rest.sort_by_key(|file| std::cmp::Reverse(file.mapped_bytes));
    files.extend(rest.into_iter().take(LARGEST));
    files.sort_by_key(|file| std::cmp::Reverse(file.resident_bytes));
    files
}

/// `None` if there are no files.
pub fn files_table(files: &[&MappedFile], title: &str, unit: Unit, colour: Colour) -> Option<String> {
    let mut table = Table::new(&[("Resident", Align::Right), ("Mapped", Align::Right), (title, Align::Left)]);
    for file in files {
        let [resident, mapped] = [file.resident_bytes, file.mapped_bytes].map(|bytes| unit.format(bytes as f64));
        table.row([resident.into(), mapped.into(), (&file.path).into()]);
    }
    (!files.is_empty()).then(|| table.render(colour))
}
