// The data, as report/values.rs defines it.

/**
 * @typedef {{link: string, class: string, count: number, retained_bytes: number, contents?: string,
 *   children?: Branch[], has_more: boolean}} Branch
 * @typedef {{frames: string[], class: string, bytes: number, bytes_low: number, bytes_high: number}} Site
 * @typedef {{path: string, steps: string[], count: number, retained_bytes: number, lines?: Site[], tree?: Branch}} Holder
 * @typedef {{class: string, objects: number, shallow_bytes: number, retained_bytes: number}} ClassRow
 * @typedef {{frame: string, locals: {class: string, retained_bytes: number, shared: boolean}[]}} StackFrame
 * @typedef {{name: string, retained_bytes: number, stack_bytes: number, thread_local_bytes: number,
 *   frames: StackFrame[]}} ThreadRow
 * @typedef {{class: string, count: number, classes: number, instance_bytes: number, retained_bytes: number,
 *   path: string}} LoaderRow
 */

/**
 * @type {{source: string, taken_unix_millis: number, layout: string, notes: string[], objects: number, bytes: number,
 *   bytes_by_strength: Record<string, number>, unreachable_objects: number, unreachable_bytes: number,
 *   holders: Holder[], details: string[][], classes: ClassRow[], children: Branch, threads: ThreadRow[],
 *   loaders: LoaderRow[], duplicate_classes: {class: string, copies: number, loaders: string[]}[]}}
 */
const report = JSON.parse(find("#report").textContent ?? "");
