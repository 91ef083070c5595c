/** Starts, tunes and queries heapmon from inside the program. Begin at {@link dev.heapmon.HeapMonitor}. */
package dev.heapmon;
