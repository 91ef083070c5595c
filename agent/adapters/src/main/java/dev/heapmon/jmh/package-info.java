/** A profiler for JMH. */
package dev.heapmon.jmh;
