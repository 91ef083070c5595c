// The data that the page was written with. The Rust structs of the same names define it.

/**
 * @typedef {object} PageData
 * @property {Summary} summary
 * @property {boolean} diff Whether each row also has figures from before.
 * @property {string[]} names Methods, classes and threads.
 * @property {[method: number, place: string, kind: SymbolKind][]} frames
 * @property {number[]} sites Packed; see `unpackStacks`.
 * @property {LabelData} labels
 * @property {ViewData[]} views
 * @property {string} firstView
 * @property {LifetimeData} lifetimes
 * @property {LeakData | null} leaks
 * @property {NativeData | null} native
 * @property {Served | null} served
 *
 * @typedef {object} LabelData
 * @property {string[]} keys
 * @property {Record<string, string>[]} sets
 * @property {number[]} sites Each site's set. Empty if no site has labels.
 *
 * @typedef {object} Served
 * @property {number[]} pids
 * @property {boolean} canCollect
 * @property {number} ageMillis
 * @property {{ended: boolean, cause: string} | null} trouble
 *
 * @typedef {object} Summary
 * @property {string} title
 * @property {string[]} facts
 * @property {string[]} notes
 * @property {{label: string, figure: string, margin: string, remark: string, tone: string}[]} headlines
 * @property {[millis: number, inUseBytes: number, allocatedBytes: number, wholeHeap: boolean][]} timeline
 * @property {boolean} errorsKnown
 * @property {boolean} needsCollection
 * @property {number | null} pid
 *
 * @typedef {object} ViewData
 * @property {string} name
 * @property {string} label
 * @property {string} about
 * @property {number} unseen The bytes that any figure may lack, beyond its sampling error.
 * @property {number} bias The bytes by which any figure may be too high or too low, beyond that.
 * @property {boolean} hasGarbage Whether enough may be garbage to be worth a column.
 * @property {number[][]} rows See `Row`.
 *
 * @typedef {object} LifetimeData
 * @property {string[]} collectionLabels
 * @property {string[]} timeLabels
 * @property {[site: number, byCollections: number[], byTime: number[]][]} sites
 *
 * @typedef {{summary: string, notes: string[], findings: Finding[]}} LeakData
 * @typedef {object} Finding
 * @property {string} verdict
 * @property {boolean} suspect
 * @property {string} detail
 * @property {string} method
 * @property {string} place
 * @property {string} className
 * @property {string} view
 * @property {string} remark
 * @property {[millis: number, bytes: number][]} trend
 *
 * @typedef {object} NativeData
 * @property {string} summary
 * @property {string[]} headings
 * @property {string[][]} categories
 * @property {{finding: string, remedy: string}[]} findings
 * @property {LedgerData[]} ledgers
 * @property {string[][]} files
 *
 * @typedef {object} LedgerData
 * @property {string} title
 * @property {{name: string, bytes: number, parts: [name: string, bytes: number][]}[]} areas
 * @property {number} unexplained
 * @property {string} figure
 * @property {string[]} remarks
 *
 * @typedef {"own" | "library" | "jdk" | "native" | "marker" | "allocated"} SymbolKind
 */

/** A served page replaces it with newer data. @type {PageData} */
let report = JSON.parse(document.getElementById("report")?.textContent ?? "");
